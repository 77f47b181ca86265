// The records that `dnnlens run` adds to a log, and spans. This is a stored format;
// docs/recording.md has it.
#pragma once

#include "base/array.h"
#include "parse/function.h"

#define RUN_MARKER "dnnlens_verbose"

#define NO_TIMESTAMP INT64_MIN

// What follows the line of a call that has no timestamp: the time at which it arrived.
#define ARRIVAL_KEY " Seen:"

enum {
    SAMPLE_PERIOD_NS = 1000000,
    MOST_FUNCTIONS = 1 << 20,
    WEIGHT_BITS = 7,
    MOST_WEIGHT = (1 << WEIGHT_BITS) - 1,
    MOST_ITEMS_IN_RECORD = 1000,
    MOST_SAMPLES_IN_RECORD = 1000000
};

// What a thread was doing at an instant, and again `count` - 1 times, a period apart.
typedef struct {
    int64_t time;
    uint32_t function;
    uint32_t count;
    uint32_t weight; // the periods that it stands for; 1 if it repeats
} Sample;

// Both are 0 where the thread is unknown.
typedef struct {
    uint32_t pid;
    uint32_t tid;
} ThreadId;

typedef ARRAY(Sample) Samples;

// What `run` knew when it started the program.
typedef struct {
    enum { SAMPLING_OFF, SAMPLING_REFUSED, SAMPLING_USER, SAMPLING_ALL } sampling;
    double cpus;
    double quota;         // in CPUs, of its cgroup; or NAN
    double delay_ns;      // before anything was recorded
    double vector_bits;   // of the CPU, or NAN
    Slice onednn_setting; // the values that the variables had
    Slice mkl_setting;
    bool is_cut; // the record lacks its end
} RunStart;

typedef struct {
    double status;
    double user_ns;
    double system_ns;
    double faults;
    double most_threads; // that wanted a CPU at once
    bool goes_on;        // only the recording ended, so the other figures are unknown
} RunExit;

// The beginning or the end of a named interval. What it does not say is NAN or empty.
typedef struct {
    bool ends;
    Slice name;
    Slice type;
    double batch;
    double length;
    double cost_ns; // of reporting it and the spans within it, apart from the writes
} SpanRecord;

typedef struct {
    enum {
        RUN_SPAN,
        RUN_START,
        RUN_PROCESS,
        RUN_THREAD, // that wrote the lines after it
        RUN_GAP,    // some of its lines are missing here
        RUN_THREAD_END,
        RUN_FUNCTION,
        RUN_SAMPLES,
        RUN_LOST,
        RUN_DROPPED,
        RUN_STOP, // the program was stopped, to let another take its turn
        RUN_EXIT,
        RUN_NEWER
    } type;
    ThreadId thread;
    double rank; // or NAN
    Slice command;
    int64_t time;  // negative for a span without one
    int64_t until; // of a stop
    SpanRecord span;
    RunStart start;
    RunExit exit;
    uint32_t id;
    FunctionName function;
    Slice samples; // for run_samples_take()
    double lost;   // samples, or lines that were dropped
} RunRecord;

// `text` starts after the marker's comma. Returns why it is damaged, or NULL.
const char *run_record_read(Slice text, RunRecord *record);

// Whether a verbose variable with this value makes every version print its calls.
bool setting_logs_calls(Slice value);

// Fills `samples` and returns how many, or 0 if they are damaged.
size_t run_samples_take(const RunRecord *record, Sample samples[MOST_ITEMS_IN_RECORD]);

// Where the time belongs in the line of a span that has none; else NULL. `text` starts at the
// marker.
const char *run_missing_time(Slice text);

// Each of these appends whole lines.
void run_write_start(Text *log, int64_t time, const RunStart *start);
void run_write_function(Text *log, uint32_t id, FunctionName function);
void run_write_samples(Text *log, ThreadId thread, const Sample *samples, size_t count);
void run_write_stop(Text *log, int64_t from, int64_t until);
void run_write_lost(Text *log, uint64_t count);
void run_write_dropped(Text *log, uint64_t count);
void run_write_process(Text *log, uint32_t pid, int rank, Slice command); // rank -1 is none
void run_write_thread(Text *log, ThreadId thread);
void run_write_gap(Text *log);
void run_write_thread_end(Text *log);
void run_write_op(Text *log, Slice fields);
void run_write_span(Text *log, bool ends, int64_t time, Slice facts_and_name);
void run_write_exit(Text *log, int64_t time, const RunExit *exit);

// Appends a time as the log has them: milliseconds since 1970.
void run_write_time(Text *log, int64_t time);

// Takes the text up to the end of its arrival, if it has one. Else the timestamp is NO_TIMESTAMP.
void run_take_arrival(Slice *text, int64_t *timestamp, bool *arrived);

// Takes a time off the text. -1 when there is none.
int64_t run_take_time(Slice *text);

// The records that `dnnlens run` adds to a log, and spans. This is a stored format;
// docs/recording.md has it.
#pragma once

#include "base/array.h"
#include "parse/function.h"

#define RUN_MARKER "dnnlens_verbose"

#define NO_TIMESTAMP INT64_MIN

// What follows the line of a call that has no timestamp: the time at which it arrived.
#define ARRIVAL_KEY " Seen:"

enum { SAMPLE_PERIOD_NS = 1000000, MOST_FUNCTIONS = 1 << 20, MOST_SAMPLES_IN_RECORD = 1000 };

// What the program was doing at an instant.
typedef struct {
    int64_t time;
    uint32_t function;
} Sample;

typedef ARRAY(Sample) Samples;

// What `run` knew when it started the program.
typedef struct {
    enum { SAMPLING_OFF, SAMPLING_REFUSED, SAMPLING_USER, SAMPLING_ALL } sampling;
    double cpus;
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
    enum { RUN_SPAN, RUN_START, RUN_FUNCTION, RUN_SAMPLES, RUN_LOST, RUN_EXIT, RUN_NEWER } type;
    int64_t time; // negative for a span without one
    SpanRecord span;
    RunStart start;
    RunExit exit;
    uint32_t id;
    FunctionName function;
    Slice samples; // for run_samples_take()
    double lost;
} RunRecord;

// `text` starts after the marker's comma. Returns why it is damaged, or NULL.
const char *run_record_read(Slice text, RunRecord *record);

// Whether a verbose variable with this value makes every version print its calls.
bool setting_logs_calls(Slice value);

// Fills `samples` and returns how many, or 0 if they are damaged.
size_t run_samples_take(const RunRecord *record, Sample samples[MOST_SAMPLES_IN_RECORD]);

// Where the time belongs in the line of a span that has none; else NULL. `text` starts at the
// marker.
const char *run_missing_time(Slice text);

// Each of these appends whole lines.
void run_write_start(Text *log, int64_t time, const RunStart *start);
void run_write_function(Text *log, uint32_t id, FunctionName function);
void run_write_samples(Text *log, const Sample *samples, size_t count);
void run_write_lost(Text *log, uint64_t count);
void run_write_exit(Text *log, int64_t time, const RunExit *exit);

// Appends a time as the log has them: milliseconds since 1970.
void run_write_time(Text *log, int64_t time);

// Takes the text up to the end of its arrival, if it has one. Else the timestamp is NO_TIMESTAMP.
void run_take_arrival(Slice *text, int64_t *timestamp, bool *arrived);

// Takes a time off the text. -1 when there is none.
int64_t run_take_time(Slice *text);

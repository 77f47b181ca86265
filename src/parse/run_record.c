#include "parse/run_record.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/units.h"
#include "parse/number.h"
#include "parse/sizes.h"

#define LEAD RUN_MARKER ",v2,"
#define SAMPLING_WORDS "off refused user all"
#define MODE_WORDS                                                                                 \
    "run under call fault kernel asleep preempted reader blocked gil loading python own missed"

// A sample this near to a period after the last one is written without its time.
enum { NEGLIGIBLE_US = 10, US = 1000, LONGEST_NAME = 600 };

// Recording takes its time from the program's CPUs, and printf would be most of it.
static void write_number(Text *log, uint64_t number, size_t fewest_digits) {
    char digits[20];
    char *first = digits + sizeof digits;
    for (; number || first > digits + sizeof digits - fewest_digits; number /= 10)
        *--first = (char)('0' + number % 10);
    text_append(log, slice_between(first, digits + sizeof digits));
}

void run_write_time(Text *log, int64_t time) {
    write_number(log, (uint64_t)time / 1000000, 1);
    text_add(log, ".");
    write_number(log, (uint64_t)time / US % 1000, 3);
}

int64_t run_take_time(Slice *text) {
    Decimal decimal;
    return decimal_take(text, false, &decimal) ? decimal_scaled(&decimal, 6, MAX_TIMESTAMP_NS) : -1;
}

void run_take_arrival(Slice *text, int64_t *timestamp, bool *arrived) {
    const char *key = slice_find(*text, ARRIVAL_KEY);
    if (key)
        *text = slice_between(key + strlen(ARRIVAL_KEY), slice_end(*text));
    int64_t arrival = key ? run_take_time(text) : -1;
    // A time that was cut short would be decades ago.
    *arrived = arrival > MAX_TIMESTAMP_NS / 4;
    *timestamp = *arrived ? arrival : NO_TIMESTAMP;
}

// Commas and blanks separate the fields before a record's last.
static void write_word(Text *log, Slice word) {
    size_t first = log->length;
    text_append_printable(log, word);
    for (char *at = log->data + first; log->length > first && (at = strpbrk(at, ", "));)
        *at = '+';
}

void run_write_start(Text *log, int64_t time, const RunStart *start) {
    text_add(log, LEAD "start,");
    run_write_time(log, time);
    text_printf(log,
                ",sampling:%.*s cpus:%.0f quota_pct:%.0f delay_ms:%.0f vector_bits:%.0f onednn:",
                SLICE_ARGS(slice_word_at(SAMPLING_WORDS, start->sampling)), start->cpus,
                isnan(start->quota) ? 0 : 100 * start->quota, start->delay_ns / NS_PER_MS,
                start->vector_bits);
    write_word(log, start->onednn_setting);
    text_add(log, " mkl:");
    write_word(log, start->mkl_setting);
    text_add(log, "\n");
}

void run_write_exit(Text *log, int64_t time, const RunExit *exit) {
    text_add(log, exit->goes_on ? LEAD "stop," : LEAD "exit,");
    run_write_time(log, time);
    text_add(log, ",");
    if (!exit->goes_on)
        text_printf(log, "status:%.0f user_ms:%.0f system_ms:%.0f faults:%.0f ", exit->status,
                    exit->user_ns / NS_PER_MS, exit->system_ns / NS_PER_MS, exit->faults);
    text_printf(log, "threads:%.0f\n", exit->most_threads);
}

void run_write_function(Text *log, uint32_t id, FunctionName function) {
    text_printf(log, LEAD "function,%u,%.*s,", id,
                SLICE_ARGS(slice_word_at(MODE_WORDS, function.mode)));
    write_word(log, function.library);
    text_add(log, ",");
    text_append_printable(log, slice_at_most(function.name, LONGEST_NAME));
    text_add(log, "\n");
}

void run_write_lost(Text *log, uint64_t count) {
    text_printf(log, LEAD "lost,%" PRIu64 "\n", count);
}

void run_write_stop(Text *log, int64_t from, int64_t until) {
    text_add(log, LEAD "stopped,");
    run_write_time(log, from);
    text_add(log, ",");
    run_write_time(log, until);
    text_add(log, "\n");
}

void run_write_dropped(Text *log, uint64_t count) {
    text_printf(log, LEAD "dropped,%" PRIu64 "\n", count);
}

void run_write_process(Text *log, uint32_t pid, int rank, Slice command) {
    text_printf(log, LEAD "process,%u,%s,", pid, rank < 0 ? "" : FORMATTED("%d", rank));
    text_append_printable(log, command);
    text_add(log, "\n");
}

static void write_ids(Text *log, const char *lead, ThreadId thread, const char *end) {
    text_add(log, lead);
    write_number(log, thread.pid, 1);
    text_add(log, ",");
    write_number(log, thread.tid, 1);
    text_add(log, end);
}

void run_write_thread(Text *log, ThreadId thread) {
    write_ids(log, LEAD "thread,", thread, "\n");
}

void run_write_gap(Text *log) {
    text_add(log, LEAD "gap,\n");
}

void run_write_thread_end(Text *log) {
    text_add(log, LEAD "ended,\n");
}

void run_write_op(Text *log, Slice fields) {
    text_add(log, LEAD "op,");
    text_append(log, fields);
    text_add(log, "\n");
}

void run_write_span(Text *log, bool ends, int64_t time, Slice facts_and_name) {
    text_add(log, ends ? LEAD "end," : LEAD "begin,");
    run_write_time(log, time);
    text_add(log, ",");
    text_append(log, facts_and_name);
    text_add(log, "\n");
}

// An item is [MICROSECONDS:]FUNCTION[*COUNT|=WEIGHT], where the time is that since the sample
// before. Returns how many of `samples` the line holds.
static size_t write_sample_line(Text *log, const Sample *samples, size_t count) {
    int64_t time = samples->time / US * US - SAMPLE_PERIOD_NS;
    run_write_time(log, samples->time);
    size_t fitting = 0;
    for (uint64_t total = 0; fitting < MIN(count, (size_t)MOST_ITEMS_IN_RECORD) &&
                             (total += samples[fitting].count) <= MOST_SAMPLES_IN_RECORD;)
        fitting++;
    for (size_t at = 0; at < fitting;) {
        int64_t us = (samples[at].time - time) / US;
        bool on_time = labs(us - SAMPLE_PERIOD_NS / US) <= NEGLIGIBLE_US;
        us = on_time ? SAMPLE_PERIOD_NS / US : us > 0 ? us : 0;
        time += us * US;
        text_add(log, at ? " " : ",");
        if (!on_time) {
            write_number(log, (uint64_t)us, 1);
            text_add(log, ":");
        }
        uint32_t function = samples[at].function;
        uint32_t weight = samples[at].weight;
        int64_t run = samples[at++].count;
        while (at < fitting && samples[at].function == function && weight == 1 &&
               samples[at].weight == 1 &&
               labs(samples[at].time - time - run * SAMPLE_PERIOD_NS) <= (long)NEGLIGIBLE_US * US)
            run += samples[at++].count;
        time += (run - 1) * SAMPLE_PERIOD_NS;
        write_number(log, function, 1);
        if (run > 1 || weight > 1) {
            text_add(log, run > 1 ? "*" : "=");
            write_number(log, (uint64_t)run * weight, 1);
        }
    }
    text_add(log, "\n");
    return fitting;
}

void run_write_samples(Text *log, ThreadId thread, const Sample *samples, size_t count) {
    for (size_t first = 0; first < count;) {
        write_ids(log, LEAD "samples,", thread, ",");
        first += write_sample_line(log, samples + first, count - first);
    }
}

// -1 unless the text begins with a number of up to 12 digits.
static inline int64_t take_count(Slice *text) {
    // Short numbers of mixed lengths, as in a line of samples, are faster without a branch per
    // digit.
    uint64_t ends = text->length >= 8 ? non_digits(load_digits(text->data)) : 0;
    if (ends && is_digit(*text->data)) {
        unsigned length = (unsigned)__builtin_ctzll(ends) / 8;
        uint64_t value = eight_digit_value(load_digits(text->data) << (64 - 8 * length));
        *text = slice_after(*text, length);
        return (int64_t)value;
    }
    size_t digits = 0;
    uint64_t count = 0;
    for (; digits < text->length && is_digit(text->data[digits]); digits++)
        count = count * 10 + (uint64_t)(text->data[digits] - '0');
    *text = slice_after(*text, digits);
    return digits && digits <= 12 ? (int64_t)count : -1;
}

size_t run_samples_take(const RunRecord *record, Sample samples[MOST_ITEMS_IN_RECORD]) {
    int64_t time = record->time - SAMPLE_PERIOD_NS;
    size_t items = 0;
    int64_t total = 0;
    for (Slice rest = record->samples; rest.length;) {
        int64_t us = SAMPLE_PERIOD_NS / US;
        int64_t function = take_count(&rest);
        if (slice_skip(&rest, ":")) {
            us = function;
            function = take_count(&rest);
        }
        int64_t count = slice_skip(&rest, "*") ? take_count(&rest) : 1;
        int64_t weight = count == 1 && slice_skip(&rest, "=") ? take_count(&rest) : 1;
        if (us < 0 || function < 0 || function >= MOST_FUNCTIONS || count < 1 || weight < 1 ||
            weight > MOST_WEIGHT || (total += count) > MOST_SAMPLES_IN_RECORD ||
            items == MOST_ITEMS_IN_RECORD || (rest.length && !slice_skip(&rest, " ")))
            return 0;
        samples[items++] =
            (Sample){time + us * US, (uint32_t)function, (uint32_t)count, (uint32_t)weight};
        time += us * US + (count - 1) * SAMPLE_PERIOD_NS;
    }
    return items;
}

bool setting_logs_calls(Slice value) {
    bool logs = false;
    while (value.length)
        logs |= slice_is_one_of(slice_take(&value, '+'), "1 2 all profile profile_exec");
    return logs;
}

static double number_of(Slice fields, const char *key) {
    Slice value = slice_value_of(fields, key, ':');
    int64_t number = take_count(&value);
    return number < 0 ? NAN : (double)number;
}

static bool read_timed(Slice type, Slice text, RunRecord *record) {
    record->time = run_take_time(&text);
    if (record->time < 0 || !slice_skip(&text, ","))
        return false;
    if (slice_is(type, "samples")) {
        record->type = RUN_SAMPLES;
        record->samples = text;
        return true;
    }
    if (slice_is(type, "stopped")) {
        record->type = RUN_STOP;
        return (record->until = run_take_time(&text)) >= record->time;
    }
    if (slice_is(type, "start")) {
        int sampling = slice_word_index(slice_value_of(text, "sampling", ':'), SAMPLING_WORDS);
        record->type = RUN_START;
        double quota = number_of(text, "quota_pct") / 100;
        record->start = (RunStart){sampling < 0 ? SAMPLING_OFF : (unsigned)sampling,
                                   number_of(text, "cpus"),
                                   quota > 0 ? quota : NAN,
                                   fmax(0, number_of(text, "delay_ms")) * NS_PER_MS,
                                   number_of(text, "vector_bits"),
                                   slice_value_of(text, "onednn", ':'),
                                   slice_value_of(text, "mkl", ':'),
                                   !slice_find(text, " mkl:")};
        return sampling >= 0;
    }
    record->type = RUN_EXIT;
    record->exit = (RunExit){number_of(text, "status"),
                             number_of(text, "user_ms") * NS_PER_MS,
                             number_of(text, "system_ms") * NS_PER_MS,
                             number_of(text, "faults"),
                             number_of(text, "threads"),
                             slice_is(type, "stop")};
    return slice_is_one_of(type, "exit stop") && !isnan(record->exit.most_threads);
}

static bool read_function(Slice text, RunRecord *record) {
    int64_t id = take_count(&text);
    int mode = slice_skip(&text, ",") ? slice_word_index(slice_take(&text, ','), MODE_WORDS) : -1;
    record->type = RUN_FUNCTION;
    record->id = (uint32_t)id;
    record->function.mode = (FunctionMode)mode;
    record->function.library = slice_take(&text, ',');
    record->function.name = text;
    return id >= 0 && id < MOST_FUNCTIONS && mode >= 0;
}

static bool read_span(bool ends, Slice text, RunRecord *record) {
    bool timed = !slice_starts(text, ",");
    record->type = RUN_SPAN;
    record->time = timed ? run_take_time(&text) : -1;
    bool good = slice_skip(&text, ",") && timed == (record->time >= 0);
    Slice facts = slice_take(&text, ',');
    record->span = (SpanRecord){ends,
                                text,
                                slice_value_of(facts, "type", ':'),
                                number_of(facts, "batch"),
                                number_of(facts, "length"),
                                number_of(facts, "cost_us") * US};
    return good && text.length;
}

static bool take_id(Slice *text, uint32_t *id) {
    int64_t number = take_count(text);
    *id = (uint32_t)number;
    return number >= 0 && number <= INT32_MAX && (!text->length || slice_skip(text, ","));
}

static bool take_ids(Slice *text, ThreadId *thread) {
    return take_id(text, &thread->pid) && take_id(text, &thread->tid) &&
           !thread->pid == !thread->tid;
}

static bool read_process(Slice text, RunRecord *record) {
    bool good = take_id(&text, &record->thread.pid);
    int64_t rank = take_count(&text);
    record->type = RUN_PROCESS;
    record->rank = rank < 0 ? NAN : (double)rank;
    record->command = slice_after(text, text.length > 0);
    return good && slice_starts(text, ",");
}

const char *run_missing_time(Slice text) {
    return (slice_skip(&text, LEAD) || slice_skip(&text, RUN_MARKER ",v1,")) &&
                   (slice_skip(&text, "begin,") || slice_skip(&text, "end,")) &&
                   slice_starts(text, ",")
               ? text.data
               : NULL;
}

const char *run_record_read(Slice text, RunRecord *record) {
    text = slice_trim(text, " \r");
    Slice version = slice_take(&text, ',');
    Slice type = slice_take(&text, ',');
    if (!slice_skip(&version, "v") || slice_count_digits(version) < version.length ||
        !(leading_number(version, 0) >= 1))
        return "it has no format version";
    bool good = true;
    if (!slice_is(version, "1") && !slice_is(version, "2")) {
        record->type = RUN_NEWER;
    } else if (slice_is(type, "thread")) {
        record->type = RUN_THREAD;
        good = take_ids(&text, &record->thread) && !text.length;
    } else if (slice_is_one_of(type, "begin end")) {
        return read_span(slice_is(type, "end"), text, record)
                   ? NULL
                   : "a span is begin,TIME,FACTS,NAME or end,TIME,FACTS,NAME; TIME and FACTS may "
                     "be empty";
    } else if (slice_is(type, "function")) {
        good = read_function(text, record);
    } else if (slice_is(type, "process")) {
        good = read_process(text, record);
    } else if (slice_is_one_of(type, "gap ended")) {
        record->type = slice_is(type, "gap") ? RUN_GAP : RUN_THREAD_END;
    } else if (slice_is_one_of(type, "lost dropped")) {
        record->type = slice_is(type, "lost") ? RUN_LOST : RUN_DROPPED;
        good = (record->lost = (double)take_count(&text)) >= 0;
    } else {
        bool has_ids = slice_is(type, "samples") && slice_is(version, "2");
        good = (!has_ids || take_ids(&text, &record->thread)) && read_timed(type, text, record);
    }
    return good ? NULL : "it is cut short, or is no record of dnnlens run";
}

#include "parse/run_record.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "parse/number.h"
#include "parse/sizes.h"

#define LEAD RUN_MARKER ",v1,"
#define SAMPLING_WORDS "off refused user all"
#define MODE_WORDS "run under call fault kernel asleep preempted reader"

// A sample this near to a period after the last one is written without its time.
enum { NEGLIGIBLE_US = 10, US = 1000, LONGEST_NAME = 600 };

void run_write_time(Text *log, int64_t time) {
    text_printf(log, "%" PRId64 ".%03" PRId64, time / 1000000, time / US % 1000);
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
    text_printf(log, ",sampling:%.*s cpus:%.0f vector_bits:%.0f onednn:",
                SLICE_ARGS(slice_word_at(SAMPLING_WORDS, start->sampling)), start->cpus,
                start->vector_bits);
    write_word(log, start->onednn_setting);
    text_add(log, " mkl:");
    write_word(log, start->mkl_setting);
    text_add(log, "\n");
}

void run_write_exit(Text *log, int64_t time, const RunExit *exit) {
    text_add(log, LEAD "exit,");
    run_write_time(log, time);
    text_printf(log, ",status:%.0f user_ms:%.0f system_ms:%.0f faults:%.0f threads:%.0f\n",
                exit->status, exit->user_ns / NS_PER_MS, exit->system_ns / NS_PER_MS, exit->faults,
                exit->most_threads);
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

// An item is [MICROSECONDS:]FUNCTION[*COUNT], where the time is that since the sample before.
static void write_sample_line(Text *log, const Sample *samples, size_t count) {
    int64_t time = samples->time / US * US - SAMPLE_PERIOD_NS;
    text_add(log, LEAD "samples,");
    run_write_time(log, samples->time);
    for (size_t at = 0; at < count;) {
        int64_t us = (samples[at].time - time) / US;
        bool on_time = labs(us - SAMPLE_PERIOD_NS / US) <= NEGLIGIBLE_US;
        us = on_time ? SAMPLE_PERIOD_NS / US : us > 0 ? us : 0;
        time += us * US;
        text_add(log, at ? " " : ",");
        if (!on_time)
            text_printf(log, "%" PRId64 ":", us);
        text_printf(log, "%u", samples[at].function);
        size_t first = at++;
        for (; at < count && samples[at].function == samples[first].function &&
               labs(samples[at].time - time - SAMPLE_PERIOD_NS) <= (long)NEGLIGIBLE_US * US;
             at++)
            time += SAMPLE_PERIOD_NS;
        if (at - first > 1)
            text_printf(log, "*%zu", at - first);
    }
    text_add(log, "\n");
}

void run_write_samples(Text *log, const Sample *samples, size_t count) {
    for (size_t first = 0; first < count; first += MOST_SAMPLES_IN_RECORD)
        write_sample_line(log, samples + first, MIN(count - first, (size_t)MOST_SAMPLES_IN_RECORD));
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

size_t run_samples_take(const RunRecord *record, Sample samples[MOST_SAMPLES_IN_RECORD]) {
    int64_t time = record->time - SAMPLE_PERIOD_NS;
    size_t total = 0;
    for (Slice rest = record->samples; rest.length;) {
        int64_t us = SAMPLE_PERIOD_NS / US;
        int64_t function = take_count(&rest);
        if (slice_skip(&rest, ":")) {
            us = function;
            function = take_count(&rest);
        }
        int64_t count = slice_skip(&rest, "*") ? take_count(&rest) : 1;
        if (us < 0 || function < 0 || function >= MOST_FUNCTIONS || count < 1 ||
            total + (size_t)count > MOST_SAMPLES_IN_RECORD ||
            (rest.length && !slice_skip(&rest, " ")))
            return 0;
        for (time += us * US - SAMPLE_PERIOD_NS; count > 0; count--)
            samples[total++] = (Sample){time += SAMPLE_PERIOD_NS, (uint32_t)function};
    }
    return total;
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
    if (slice_is(type, "start")) {
        int sampling = slice_word_index(slice_value_of(text, "sampling", ':'), SAMPLING_WORDS);
        record->type = RUN_START;
        record->start = (RunStart){sampling < 0 ? SAMPLING_OFF : (unsigned)sampling,
                                   number_of(text, "cpus"),
                                   number_of(text, "vector_bits"),
                                   slice_value_of(text, "onednn", ':'),
                                   slice_value_of(text, "mkl", ':'),
                                   !slice_find(text, " mkl:")};
        return sampling >= 0;
    }
    record->type = RUN_EXIT;
    record->exit = (RunExit){number_of(text, "status"), number_of(text, "user_ms") * NS_PER_MS,
                             number_of(text, "system_ms") * NS_PER_MS, number_of(text, "faults"),
                             number_of(text, "threads")};
    return slice_is(type, "exit") && !isnan(record->exit.most_threads);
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

const char *run_missing_time(Slice text) {
    return slice_skip(&text, LEAD) && (slice_skip(&text, "begin,") || slice_skip(&text, "end,")) &&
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
    if (!slice_is(version, "1")) {
        record->type = RUN_NEWER;
    } else if (slice_is_one_of(type, "begin end")) {
        return read_span(slice_is(type, "end"), text, record)
                   ? NULL
                   : "a span is begin,TIME,FACTS,NAME or end,TIME,FACTS,NAME; TIME and FACTS may "
                     "be empty";
    } else if (slice_is(type, "function")) {
        good = read_function(text, record);
    } else if (slice_is(type, "lost")) {
        record->type = RUN_LOST;
        good = (record->lost = (double)take_count(&text)) >= 0;
    } else {
        good = read_timed(type, text, record);
    }
    return good ? NULL : "it is cut short, or is no record of dnnlens run";
}

#include "parse/mkl.h"

#include <ctype.h>
#include <math.h>

#include "parse/number.h"
#include "parse/sizes.h"

#define GPU_SCOPE "oneapi::"
#define NULL_ADDRESS "(nil)"

// Takes the text up to the parenthesis that closes the list, which is not a null address's.
static Slice take_list(Slice *text) {
    Slice list = {text->data, 0};
    do
        list = slice_between(list.data, slice_end(slice_take(text, ')')));
    while (text->length && slice_ends((Slice){list.data, list.length + 1}, NULL_ADDRESS));
    return list;
}

// Copies the arguments to `key` without the addresses, which differ from call to call.
// Returns the `wanted`th address.
static Slice copy_without_addresses(Slice arguments, int wanted, Text *key) {
    Slice found = slice_of("");
    const char *copied = arguments.data;
    for (Slice rest = arguments; rest.length; rest = slice_after(rest, 1)) {
        // An FFT's sizes, such as 40x40, are no address.
        if (!(slice_starts(rest, "0x") || slice_starts(rest, NULL_ADDRESS)) ||
            (rest.data > arguments.data && is_alphanumeric(rest.data[-1])))
            continue;
        text_append(key, slice_between(copied, rest.data));
        Slice address = slice_field(rest, ',', 0);
        copied = slice_end(address);
        rest = slice_after(rest, address.length - 1);
        found = --wanted == 0 && slice_skip(&address, "0x") ? address : found;
    }
    text_append(key, slice_between(copied, slice_end(arguments)));
    return found;
}

int64_t mkl_take_time(Slice *text) {
    static const struct {
        const char *unit;
        int shift;
    } units[] = {{"us", 3}, {"ms", 6}, {"ns", 0}, {"s", 9}};
    Decimal decimal;
    if (!decimal_take(text, true, &decimal))
        return -1;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (slice_skip(text, units[i].unit))
            return decimal_scaled(&decimal, units[i].shift, MAX_DURATION_NS);
    }
    return -1;
}

// A GPU call can have "mode:M host:TIME device:TIME", of which the device's is its own.
static int64_t take_duration(Slice *text) {
    slice_skip(text, " ");
    if (slice_skip(text, "mode:"))
        slice_take(text, ' ');
    slice_skip(text, "host:");
    int64_t duration = mkl_take_time(text);
    int64_t on_device = slice_skip(text, " device:") ? mkl_take_time(text) : -1;
    return on_device >= 0 ? on_device : duration;
}

// Takes "CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:4". A call on one thread may be one of many at once.
static uint8_t take_lane(Slice *text, unsigned *threads, bool *alone) {
    const char *caller = slice_find(*text, "TID:");
    if (!caller)
        return 0;
    Slice rest = slice_between(caller + strlen("TID:"), slice_end(*text));
    double number = leading_number(rest, 0);
    rest = slice_after(rest, slice_count_digits(rest));
    while (slice_skip(&rest, " ")) {
    }
    bool known = slice_skip(&rest, "NThr:") && slice_count_digits(rest);
    double used = known ? leading_number(rest, 0) : 0;
    *alone = used == 1;
    *threads = known ? (unsigned)fmin(fmax(used, number + 1), UINT16_MAX) : 0;
    *text = slice_after(rest, slice_count_digits(rest));
    return (*alone || number > 0) && number < UINT16_MAX
               ? (uint8_t)((unsigned)number % UINT8_MAX + 1)
               : 0;
}

Opening mkl_judge(Slice text) {
    size_t length = word_length(text);
    if (length == text.length)
        return OPENING_UNDECIDED;
    bool named = slice_is_one_of((Slice){text.data, length}, "oneMKL oneAPI oneapi Detected");
    return named || (length && text.data[length] == '(') ? OPENING_RECORD : OPENING_PROSE;
}

static const char *read_other(Slice text, Reading *reading) {
    const char *build = slice_find(text, " Product build");
    reading->type = READ_HEADER;
    if (build) {
        reading->headers[HEADER_MKL] = slice_between(text.data, build);
        const char *after = slice_find(text, " architecture ");
        const char *end = slice_find(text, " processors");
        if (after && end > after + strlen(" architecture "))
            reading->headers[HEADER_MKL_ISA] = slice_between(after + strlen(" architecture "), end);
    } else if (slice_skip(&text, "Detected GPU")) {
        reading->headers[HEADER_GPU] = slice_field(text, ' ', 1);
    } else if (text.length && word_length(text) == text.length &&
               isupper((unsigned char)*text.data)) {
        return "it is cut short";
    } else {
        // Prose such as "set MKL_VERBOSE to 1" has the marker too.
        reading->type = READ_NOT_A_RECORD;
    }
    return NULL;
}

// Older releases cut a long list short, and then the blank before the time ends it.
static Slice take_arguments(Slice *text, bool *cut) {
    const char *after_time = slice_find(*text, "s CNR:");
    Slice before_time = slice_between(text->data, after_time ? after_time : text->data);
    Slice rest = before_time;
    *cut = memchr(rest.data, ' ', rest.length) && take_list(&rest).length == before_time.length;
    return *cut ? slice_take(text, ' ') : take_list(text);
}

const char *mkl_read(Slice text, const ReadContext *context, Reading *reading) {
    Text *key = context->scratch;
    Slice rest = text;
    Slice name = slice_take(&rest, '(');
    bool scoped = slice_starts(name, GPU_SCOPE);
    if (!name.length || name.length == text.length || slice_is(name, "Intel") ||
        (!scoped && word_length(name) < name.length))
        return read_other(text, reading);
    bool cut = false;
    Slice arguments = take_arguments(&rest, &cut);
    reading->time_text = slice_trim(rest, " ").data;
    reading->timed.duration = take_duration(&rest);
    const char *word = slice_find(rest, "GPU");
    bool gpu = word && word - rest.data < (ptrdiff_t)sizeof "nan " && slice_end(rest) > word + 3 &&
               is_digit(word[3]);
    if (reading->timed.duration < 0 && !gpu)
        return "it is cut short, or its time is impossible";
    reading->type = READ_TIMED;
    reading->timed.type = reading->timed.duration < 0 ? TIMED_UNTIMED_CALL : TIMED_CALL;
    reading->timed.duration = reading->timed.duration < 0 ? 0 : reading->timed.duration;

    // In a GEMM the first address is alpha's or the queue's, and the second is that of the
    // column-major A, where a Linear layer has its weights. A packed f32 GEMM has no alpha.
    text_append(key, (Slice){name.data, name.length + 1});
    reading->weights_text = copy_without_addresses(
        arguments, slice_starts(slice_after(name, 1), "GEMM_COMPUTE") ? 1 : 2, key);
    reading->timed.weights = mkl_weights_of(reading->weights_text);
    bool alone = false;
    reading->timed.lane = take_lane(&rest, &reading->threads, &alone);
    reading->lacks_threads = !reading->threads && !gpu;
    text_add(key, cut ? ",?)" : ")");
    text_add(key, gpu ? "gpu" : alone ? "threads:1" : "");
    text_add(key, reading->timed.type == TIMED_UNTIMED_CALL ? " " : "");
    run_take_arrival(&rest, &reading->timed.timestamp, &reading->timed.arrived);
    reading->key = text_slice(key);
    reading->rest = rest;
    return NULL;
}

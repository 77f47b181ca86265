// The products that `run` itself has timed: in a BLAS, or as the span of a module.
#include "parse/number.h"
#include "parse/readers.h"
#include "parse/sizes.h"

enum { KEY_FIELDS = 6 };

// TIME,MS,THREADS,WEIGHTS, and then the key: SOURCE,KIND,AUX,TYPES,LAYOUTS,SHAPE.
const char *op_record_read(Slice text, Reading *reading) {
    Decimal ms;
    int64_t start = run_take_time(&text);
    bool has_times = start >= 0 && slice_skip(&text, ",") && decimal_take(&text, false, &ms) &&
                     slice_skip(&text, ",");
    int64_t duration = has_times ? decimal_scaled(&ms, 6, MAX_DURATION_NS) : -1;
    double threads = leading_number(slice_take(&text, ','), -1);
    double weights = leading_number(slice_take(&text, ','), -1);
    Slice key = slice_trim(text, " \r");
    size_t commas = 0;
    for (size_t at = 0; at < key.length; at++)
        commas += key.data[at] == ',';
    if (duration < 0 || threads < 0 || threads > UINT16_MAX || weights < 0 ||
        weights > UINT16_MAX || commas != KEY_FIELDS - 1 ||
        source_named(slice_field(key, ',', 0)) == SOURCE_COUNT)
        return "it is cut short, or is no op that dnnlens run wrote";
    reading->type = READ_TIMED;
    reading->timed =
        (TimedRecord){.timestamp = start, .duration = duration, .weights = (uint16_t)weights};
    reading->threads = (unsigned)threads;
    reading->key = key;
    reading->rest = slice_of("");
    return NULL;
}

void op_record_describe(Slice key, Text *scratch, Descriptor *op) {
    static const char *const names[] = {"src", "wei", "dst"};
    Source source = source_named(slice_take(&key, ','));
    Slice kind = slice_take(&key, ',');
    Slice aux = slice_take(&key, ',');
    Slice types = slice_take(&key, ',');
    Slice layouts = slice_take(&key, ',');
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Slice type = slice_take(&types, ':');
        Slice layout = slice_take(&layouts, ':');
        text_join(scratch, " ", "%s:%.*s::blocked:%.*s::f0", names[i], SLICE_ARGS(type),
                  SLICE_ARGS(layout));
    }
    *op = (Descriptor){
        source,
        kind_is_known(kind) ? KIND_UNKNOWN : KIND_MATMUL,
        slice_of("cpu"),
        kind,
        slice_of(source == SOURCE_MODULE ? "module-span" : source_name(source)),
        .tensors = text_slice(scratch),
        .aux = aux,
        .shape = key,
        .is = {.blas = source_is_blas(source), .one_thread = slice_is(aux, "threads:1")}};
}

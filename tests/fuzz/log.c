// Any bytes as a log, through every report. Where the bytes are cut must change nothing.
#include "exercise.h"
#include "model/presets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const machines[] = {"zen3", "sapphire-rapids", "a100"};
    Slice log = {(const char *)bytes, size};
    Trace *whole = read_log(log, 0);
    Trace *halves = read_log(log, size / 2);
    // After a failure, reading stops with the block.
    bool failed = error_is_set(whole->failure);
    if (failed != error_is_set(halves->failure) ||
        (!failed && (trace_logged(whole).ns != trace_logged(halves).ns ||
                     whole->damaged != halves->damaged || whole->lines != halves->lines)))
        abort();
    Machine machine;
    preset_find(&machine, machines[size % COUNT_OF(machines)], trace_team_size(whole));
    if (!failed)
        exercise_reports(whole, &machine, size % 4 ? 0 : size / 4 % 5);
    trace_free(whole);
    trace_free(halves);
    return 0;
}

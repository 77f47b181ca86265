// Any bytes as a saved report, compared with itself and with a log.
#include "analysis/diff/saved_report.h"
#include "exercise.h"

static void compare_with_log(const Snapshot *saved) {
    Trace *trace = read_sample_log();
    Profile *profile = profile_new(trace, (ProfileOptions){0});

    Snapshot logged = snapshot_from_profile(profile, &(KeyList){0});
    exercise_diff(saved, &logged);
    snapshot_free(&logged);

    profile_free(profile);
    trace_free(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Document document = {.name = "fuzz"};
    Error error = {0};
    Snapshot saved = {0};
    text_append(&document.text, (Slice){(const char *)bytes, size});
    if (document_parse(&document, &error) && snapshot_from_document(&saved, &document, &error)) {
        exercise_diff(&saved, &saved);
        exercise_pool(&saved);
        compare_with_log(&saved);
    }
    snapshot_free(&saved);
    document_free(&document);
    return 0;
}

// Any bytes as a saved report, compared with itself and with a log.
#include "exercise.h"
#include "report/saved.h"

static void compare_with_log(const Profile *saved) {
    Trace *trace = read_sample_log();
    Workload workload = workload_new(trace, 0, trace->failure);
    Usage usage = usage_new(&workload);
    Profile logged = profile_from_workload(&workload, &usage, &(KeyList){0});
    exercise_diff(saved, &logged);
    profile_free(&logged);
    usage_free(&usage);
    workload_free(&workload);
    trace_free(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Document document = {.name = "fuzz"};
    Error error = {0};
    Profile saved = {0};
    text_append(&document.text, (Slice){(const char *)bytes, size});
    if (document_parse(&document, &error) && profile_from_document(&saved, &document, &error)) {
        exercise_diff(&saved, &saved);
        exercise_pool(&saved);
        compare_with_log(&saved);
    }
    profile_free(&saved);
    document_free(&document);
    return 0;
}

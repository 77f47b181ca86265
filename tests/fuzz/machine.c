// Any bytes as a machine file, and predictions on whatever is accepted.
#include "exercise.h"
#include "model/machine_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Document document = {.name = "fuzz"};
    Error error = {0};
    Machine machine;
    text_append(&document.text, (Slice){(const char *)bytes, size});
    if (document_parse(&document, &error) && machine_from_document(&machine, &document, &error)) {
        Trace *trace = read_sample_log();
        exercise_reports(trace, &machine, 0);
        trace_free(trace);
    }
    document_free(&document);
    return 0;
}

// What oneDNN itself complained of.
#include <inttypes.h>

#include "doctor/checks.h"

enum { MESSAGES_NAMED = 5 };

// The shapes that some kernel took, by kind. Strings are interned, so their addresses will do.
static Interner accepted_problems(const Trace *trace) {
    Interner accepted = {0};
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const char *problem[] = {trace_op(trace, id)->kind, trace_op(trace, id)->shape};
        interner_add(&accepted, KEY_OF(problem));
    }
    return accepted;
}

// The reference kernel is tried last. An op that it declines may be the inner part of another
// kernel's attempt, which is harmless, so kinds that are used that way need more evidence.
static bool is_last_refusal(const Exam *exam, const Message *message) {
    bool may_be_inner =
        slice_is_one_of(slice_of(message->subject), "reorder gemm") || strchr(message->shape, '*');
    return message->type == MESSAGE_DISPATCH && *message->shape &&
           (!trace_has_calls(exam->trace) || !may_be_inner) &&
           (string_is(message->impl, "ref:any") || string_is(message->impl, "ref") ||
            string_starts(message->impl, "ocl:ref"));
}

void check_no_implementation(Exam *exam) {
    const Trace *trace = exam->trace;
    if (!trace->messages.count)
        return;
    Interner accepted = accepted_problems(trace);
    size_t rejected = 0;
    FOR_EACH (message, trace->messages) {
        const char *problem[] = {message->subject, message->shape};
        size_t known = interner_count(&accepted);
        if (!is_last_refusal(exam, message) || interner_add(&accepted, KEY_OF(problem)) < known ||
            ++rejected > MESSAGES_NAMED)
            continue;
        if (!exam->finding)
            exam_report(exam, trace_has_calls(trace) ? SEVERITY_WARNING : SEVERITY_ERROR, NAN,
                        "no kernel accepted ");
        CITE(exam, "%s: %s %s in %s: even %s declined: %s",
             trace_where(trace, message->first_seen).text, message->subject, message->shape,
             message->types, message->impl, message->text);
    }
    interner_free(&accepted);
    if (!exam->finding)
        return;
    text_printf(&exam->finding->title, "%s, which never ran", COUNTED(rejected, "op"));
    exam_cite_isa(exam);
}

void check_library_errors(Exam *exam) {
    const Trace *trace = exam->trace;
    uint64_t errors = 0;
    uint64_t warnings = 0;
    size_t named = 0;
    static const MessageType worst_first[] = {MESSAGE_ERROR, MESSAGE_WARNING, MESSAGE_CHECK};
    for (size_t rank = 0; rank < COUNT_OF(worst_first); rank++) {
        MessageType type = worst_first[rank];
        FOR_EACH (message, trace->messages) {
            // Checks also fail in runs that succeed, when a framework probes what is supported.
            if (message->type != type || (type == MESSAGE_CHECK && trace_has_calls(trace)))
                continue;
            if (!exam->finding)
                exam_report(exam, SEVERITY_NOTE, NAN, "oneDNN printed ");
            *(type == MESSAGE_WARNING ? &warnings : &errors) += message->count;
            if (type != MESSAGE_WARNING && !strstr(message->text, "device is available"))
                exam->finding->severity =
                    trace_has_calls(trace) ? SEVERITY_WARNING : SEVERITY_ERROR;
            if (named++ < MESSAGES_NAMED)
                CITE(exam, "%s: %s%s%s%s", trace_where(trace, message->first_seen).text,
                     message->subject, *message->subject ? ": " : "", message->text,
                     message->count > 1 ? FORMATTED(" (%" PRIu64 " times)", message->count) : "");
        }
    }
    if (!exam->finding)
        return;
    text_printf(&exam->finding->title, "%s%s%s", errors ? COUNTED(errors, "error") : "",
                errors && warnings ? " and " : "", warnings ? COUNTED(warnings, "warning") : "");
    if (!errors)
        ADVISE(exam, "oneDNN carries on after a warning. It is meant for the code that calls "
                     "oneDNN, which is usually the framework's and not yours.");
}

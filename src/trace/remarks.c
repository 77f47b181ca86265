#include "trace/remarks.h"

void remarks_add_message(Trace *trace, const MessageRecord *record) {
    const Slice parts[] = {record->subject, record->text, record->impl, record->tensors,
                           record->shape};
    uint64_t key = record->type;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = hash_combine(key, hash_slice(parts[i]));
    uint32_t id = interner_find(&trace->message_ids, KEY_OF(key));
    if (id != NOT_INTERNED) {
        trace->messages.items[id].count++;
        return;
    }
    // Chatty dispatch lines must not crowd out errors.
    if (trace->messages.count >=
        (record->type == MESSAGE_ERROR ? 2 * MAX_MESSAGES : MAX_MESSAGES)) {
        trace->messages_dropped++;
        return;
    }
    interner_add(&trace->message_ids, KEY_OF(key));
    Message message = {
        .type = record->type,
        .subject = trace_keep_text(trace, record->subject),
        .text = trace_keep_text(trace, record->text),
        .impl = trace_keep_text(trace, record->impl),
        .types = tensors_parse(slice_of(trace_keep_text(trace, record->tensors)),
                               &trace->catalog.strings)
                     ->types,
        .shape = trace_keep_text(trace, record->shape),
        .first_seen = {trace_last_file(trace), record->line},
        .count = 1,
    };
    ARRAY_PUSH(trace->messages, message);
}

void remarks_add_damage(Trace *trace, uint64_t line, const char *reason) {
    if (trace->damaged < DAMAGE_KEPT)
        trace->damage[trace->damaged] = (Damage){{trace_last_file(trace), line}, reason};
    trace->damaged++;
}

void remarks_add_span_fault(Trace *trace, SpanFaultType type, uint64_t line, const char *name) {
    if (trace->faulty_spans < SPAN_FAULTS_KEPT)
        trace->span_faults[trace->faulty_spans] =
            (SpanFault){type, {trace_last_file(trace), line}, name};
    trace->faulty_spans++;
}

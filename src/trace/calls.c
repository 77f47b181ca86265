#include "trace/calls.h"

// A call, as its differences from the one before. One that does not fit follows in full.
typedef struct {
    uint32_t op_and_flags;
    uint32_t duration;
    int32_t gap;
    uint16_t lines;
    uint16_t weights;
} Packed;

static const uint32_t IN_FULL = UINT32_MAX;

enum { MAX_BLOCK_BYTES = CALLS_PER_BLOCK * (sizeof(Packed) + sizeof(Call)) };

bool calls_append_block(CallList *list, const Call *calls, size_t count, Error *error) {
    char bytes[MAX_BLOCK_BYTES];
    char *out = bytes;
    int64_t end = 0;
    uint64_t line = 0;
    for (const Call *call = calls; call < calls + count; call++) {
        int64_t gap = call->start - end;
        bool fits =
            call->duration < IN_FULL && gap == (int32_t)gap && call->line - line <= UINT16_MAX;
        Packed packed = {call->op << 8 | call->flags, fits ? (uint32_t)call->duration : IN_FULL,
                         (int32_t)gap, (uint16_t)(call->line - line), call->weights};
        memcpy(out, &packed, sizeof packed);
        out += sizeof packed;
        if (!fits) {
            memcpy(out, call, sizeof *call);
            out += sizeof *call;
        }
        end = call->start + call->duration;
        line = call->line;
    }
    ARRAY_PUSH(list->blocks, (CallBlock){spool_size(list->spool), (size_t)(out - bytes)});
    list->count += count;
    return spool_append(list->spool, slice_between(bytes, out), error);
}

size_t calls_read_block(const CallList *list, uint64_t block, Call calls[CALLS_PER_BLOCK],
                        Error *error) {
    char bytes[MAX_BLOCK_BYTES];
    if (block >= list->blocks.count)
        return 0;
    CallBlock stored = list->blocks.items[block];
    if (!spool_read(list->spool, stored.offset, bytes, stored.size, error))
        return 0;
    Call *call = calls;
    int64_t end = 0;
    uint64_t line = 0;
    for (const char *in = bytes; in < bytes + stored.size; call++) {
        Packed packed;
        memcpy(&packed, in, sizeof packed);
        in += sizeof packed;
        *call = (Call){end + packed.gap,
                       packed.duration,
                       line + packed.lines,
                       packed.op_and_flags >> 8,
                       packed.weights,
                       (uint8_t)packed.op_and_flags,
                       0};
        if (packed.duration == IN_FULL) {
            memcpy(call, in, sizeof *call);
            in += sizeof *call;
        }
        end = call->start + call->duration;
        line = call->line;
    }
    return (size_t)(call - calls);
}

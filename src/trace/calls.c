#include "trace/calls.h"

// A call, as its differences from the one before.
typedef struct {
    uint32_t op_and_flags;
    uint32_t duration;
    int32_t gap;
} Packed;

// Follows a call that has weights, or is not on the next line.
typedef struct {
    uint16_t lines;
    uint16_t weights;
} Extension;

// Flags that say what follows. A call that does not fit follows in full.
enum { EXTENDED = 0x40, IN_FULL = 0x80 };

enum { MAX_BLOCK_BYTES = CALLS_PER_BLOCK * (sizeof(Packed) + sizeof(Call)) };

static inline char *put(char *out, const void *value, size_t size) {
    return (char *)memcpy(out, value, size) + size;
}

bool calls_append_block(CallList *list, const Call *calls, size_t count, Error *error) {
    char bytes[MAX_BLOCK_BYTES];
    char *out = bytes;
    int64_t end = 0;
    uint64_t line = 0;
    for (const Call *call = calls; call < calls + count; call++) {
        int64_t gap = call->start - end;
        bool fits =
            call->duration <= UINT32_MAX && gap == (int32_t)gap && call->line - line <= UINT16_MAX;
        uint32_t form = !fits ? IN_FULL : call->weights || call->line != line + 1 ? EXTENDED : 0;
        Packed packed = {call->op << 8 | call->flags | form, (uint32_t)call->duration,
                         (int32_t)gap};
        out = put(out, &packed, sizeof packed);
        if (form == EXTENDED)
            out = put(out, &(Extension){(uint16_t)(call->line - line), call->weights},
                      sizeof(Extension));
        if (form == IN_FULL)
            out = put(out, call, sizeof *call);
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
        Extension extension = {1, 0};
        memcpy(&packed, in, sizeof packed);
        in += sizeof packed;
        if (packed.op_and_flags & EXTENDED) {
            memcpy(&extension, in, sizeof extension);
            in += sizeof extension;
        }
        *call = (Call){end + packed.gap,
                       packed.duration,
                       line + extension.lines,
                       packed.op_and_flags >> 8,
                       extension.weights,
                       (uint8_t)(packed.op_and_flags % EXTENDED),
                       0};
        if (packed.op_and_flags & IN_FULL) {
            memcpy(call, in, sizeof *call);
            in += sizeof *call;
        }
        end = call->start + call->duration;
        line = call->line;
    }
    return (size_t)(call - calls);
}

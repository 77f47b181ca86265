#include "trace/events.h"

// An event, as its differences from the one before.
typedef struct {
    uint32_t op_and_flags;
    uint32_t duration;
    int32_t gap;
} Packed;

// Follows an event that has weights, or is not on the next line.
typedef struct {
    uint16_t lines;
    uint16_t weights;
} Extension;

// Flags that say what follows. An event that does not fit follows in full.
enum { EXTENDED = 0x40, IN_FULL = 0x80 };

enum { MAX_BLOCK_BYTES = EVENTS_PER_BLOCK * (sizeof(Packed) + sizeof(Event)) };

static inline char *put(char *out, const void *value, size_t size) {
    return (char *)memcpy(out, value, size) + size;
}

bool events_append_block(EventList *list, const Event *events, size_t count, Error *error) {
    char bytes[MAX_BLOCK_BYTES];
    char *out = bytes;
    int64_t end = 0;
    uint64_t line = 0;
    for (const Event *event = events; event < events + count; event++) {
        int64_t gap = event->start - end;
        bool fits = event->duration <= UINT32_MAX && gap == (int32_t)gap &&
                    event->line - line <= UINT16_MAX;
        uint32_t form = !fits ? IN_FULL : event->weights || event->line != line + 1 ? EXTENDED : 0;
        Packed packed = {event->op << 8 | event->flags | form, (uint32_t)event->duration,
                         (int32_t)gap};
        out = put(out, &packed, sizeof packed);
        if (form == EXTENDED)
            out = put(out, &(Extension){(uint16_t)(event->line - line), event->weights},
                      sizeof(Extension));
        if (form == IN_FULL)
            out = put(out, event, sizeof *event);
        end = event->start + event->duration;
        line = event->line;
    }
    ARRAY_PUSH(list->blocks, (EventBlock){spool_size(list->spool), (size_t)(out - bytes)});
    list->count += count;
    return spool_append(list->spool, slice_between(bytes, out), error);
}

size_t events_read_block(const EventList *list, uint64_t block, Event events[EVENTS_PER_BLOCK],
                         Error *error) {
    char bytes[MAX_BLOCK_BYTES];
    if (block >= list->blocks.count)
        return 0;
    EventBlock stored = list->blocks.items[block];
    if (!spool_read(list->spool, stored.offset, bytes, stored.size, error))
        return 0;
    Event *event = events;
    int64_t end = 0;
    uint64_t line = 0;
    for (const char *in = bytes; in < bytes + stored.size; event++) {
        Packed packed;
        Extension extension = {1, 0};
        memcpy(&packed, in, sizeof packed);
        in += sizeof packed;
        if (packed.op_and_flags & EXTENDED) {
            memcpy(&extension, in, sizeof extension);
            in += sizeof extension;
        }
        *event =
            (Event){end + packed.gap,       packed.duration,
                    line + extension.lines, {packed.op_and_flags >> 8},
                    extension.weights,      .flags = (uint8_t)(packed.op_and_flags % EXTENDED)};
        if (packed.op_and_flags & IN_FULL) {
            memcpy(event, in, sizeof *event);
            in += sizeof *event;
        }
        end = event->start + event->duration;
        line = event->line;
    }
    return (size_t)(event - events);
}

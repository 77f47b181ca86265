#include <stdalign.h>

#include "base/conveyor.h"
#include "profile/walk.h"

// A block holds many batches, and the largest one.
enum { BLOCK_SIZE = 128 * 1024, FEWEST_EVENTS = 20000 };

typedef struct {
    Segment segment;
    size_t count;
    TimeSlice slices[]; // and then the marks
} Batch;

typedef struct {
    Conveyor *conveyor;
    char *block;
    size_t used;
} Sender;

static size_t batch_size(const Segment *segment, size_t count) {
    size_t size =
        sizeof(Batch) + count * sizeof(TimeSlice) + segment->mark_count * sizeof(SampleMark);
    return (size + alignof(Batch) - 1) / alignof(Batch) * alignof(Batch);
}

static bool send_batch(void *context, const Segment *segment, const TimeSlice *slices,
                       size_t count) {
    Sender *sender = context;
    if (sender->used + batch_size(segment, count) > BLOCK_SIZE) {
        conveyor_send(sender->conveyor, (ssize_t)sender->used);
        sender->block = conveyor_claim(sender->conveyor);
        sender->used = 0;
    }
    Batch *batch = (void *)(sender->block + sender->used);
    *batch = (Batch){*segment, count};
    memcpy(batch->slices, slices, count * sizeof *slices);
    batch->segment.marks =
        memcpy(batch->slices + count, segment->marks, segment->mark_count * sizeof(SampleMark));
    sender->used += batch_size(segment, count);
    return true;
}

static void send_batches(Conveyor *conveyor, void *route) {
    Sender sender = {conveyor, conveyor_claim(conveyor), 0};
    walk(route, WITH_SAMPLES, send_batch, &sender);
    conveyor_send(conveyor, (ssize_t)sender.used);
    if (sender.used && conveyor_claim(conveyor))
        conveyor_send(conveyor, 0);
}

void walk_ahead(const Route *route, SliceVisitor *visitor, void *context) {
    Conveyor *conveyor = route->stream->events < FEWEST_EVENTS
                             ? NULL
                             : conveyor_new(BLOCK_SIZE, send_batches, (void *)route);
    if (!conveyor) {
        walk(route, WITH_SAMPLES, visitor, context);
        return;
    }
    const char *block = NULL;
    for (ssize_t size; (size = conveyor_next(conveyor, &block)) > 0;) {
        for (const char *at = block; at < block + size;) {
            const Batch *batch = (const void *)at;
            visitor(context, &batch->segment, batch->slices, batch->count);
            at += batch_size(&batch->segment, batch->count);
        }
    }
    conveyor_free(conveyor);
}

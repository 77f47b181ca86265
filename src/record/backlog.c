#include "record/backlog.h"

static int by_time(const void *left, const void *right) {
    const Queued *a = left;
    const Queued *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->offset, b->offset);
}

static void compact(Backlog *backlog) {
    AutoText kept = {0};
    FOR_EACH (queued, backlog->queue) {
        text_append(&kept, (Slice){backlog->bytes.data + queued->offset, queued->size});
        queued->offset = kept.length - queued->size;
    }
    text_set(&backlog->bytes, text_slice(&kept));
}

void backlog_drain(Backlog *backlog, int64_t until,
                   void (*take)(void *context, int64_t time, Slice report), void *context) {
    bool is_sorted = true;
    for (size_t i = 1; i < backlog->queue.count; i++)
        is_sorted &= backlog->queue.items[i - 1].time <= backlog->queue.items[i].time;
    if (!is_sorted)
        ARRAY_SORT(backlog->queue, by_time);
    size_t kept = 0;
    size_t kept_bytes = 0;
    FOR_EACH (queued, backlog->queue) {
        if (queued->time <= until) {
            take(context, queued->time,
                 (Slice){backlog->bytes.data + queued->offset, queued->size});
        } else {
            backlog->queue.items[kept++] = *queued;
            kept_bytes += queued->size;
        }
    }
    backlog->queue.count = kept;
    if (kept_bytes <= backlog->bytes.length / 4)
        compact(backlog);
}

void backlog_free(Backlog *backlog) {
    text_free(&backlog->bytes);
    free(backlog->queue.items);
}

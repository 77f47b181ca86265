#include "record/backlog.h"

static int by_time(const void *left, const void *right) {
    const Queued *a = left;
    const Queued *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->offset, b->offset);
}

void backlog_drain(Backlog *backlog, int64_t until,
                   void (*take)(void *context, int64_t time, Slice report), void *context) {
    bool is_sorted = true;
    for (size_t i = 1; i < backlog->queue.count; i++)
        is_sorted &= backlog->queue.items[i - 1].time <= backlog->queue.items[i].time;
    if (!is_sorted)
        ARRAY_SORT(backlog->queue, by_time);
    AutoText later = {0};
    size_t kept = 0;
    for (size_t i = 0; i < backlog->queue.count; i++) {
        Queued queued = backlog->queue.items[i];
        Slice report = {backlog->bytes.data + queued.offset, queued.size};
        if (queued.time <= until) {
            take(context, queued.time, report);
        } else {
            backlog->queue.items[kept++] = (Queued){queued.time, later.length, queued.size};
            text_append(&later, report);
        }
    }
    backlog->queue.count = kept;
    text_set(&backlog->bytes, text_slice(&later));
}

void backlog_free(Backlog *backlog) {
    text_free(&backlog->bytes);
    free(backlog->queue.items);
}

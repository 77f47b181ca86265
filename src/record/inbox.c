#include "record/inbox.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interner.h"

bool inbox_open(Inbox *inbox, Error *error) {
    *inbox = (Inbox){.id = shmget(IPC_PRIVATE, sizeof(Channel), 0600)};
    void *memory = inbox->id < 0 ? NULL : shmat(inbox->id, NULL, 0);
    int reason = errno;
    // Linux keeps it, and lets it be attached, until its last user has ended.
    shmctl(inbox->id, IPC_RMID, NULL);
    if (!memory || (intptr_t)memory == -1)
        return FAIL(error, "cannot make %zu MiB of System V shared memory to record through: %s",
                    sizeof(Channel) >> 20, strerror(reason));
    char place[PLACE_BYTES];
    channel_place(place);
    inbox->channel = memory;
    inbox->channel->key = hash_combine((uint64_t)getpid(), (uint64_t)clock_wall_ns());
    inbox->channel->until = INT64_MAX;
    text_printf(&inbox->address, "%d %" PRIu64 " %s", inbox->id, inbox->channel->key, place);
    return true;
}

void inbox_close(Inbox *inbox) {
    if (inbox->channel) {
        inbox->channel->wants_waits = false;
        inbox->channel->until = 0;
        shmdt(inbox->channel);
    }
    text_free(&inbox->address);
    backlog_free(&inbox->backlog);
}

// The program can write anything into its memory, so no size is trusted. And it may have a clock of
// its own, so no entry is taken to be from the future.
static void copy_entries(Backlog *backlog, Slice entries) {
    size_t offset = backlog->bytes.length;
    text_append(&backlog->bytes, entries);
    int64_t now = clock_wall_ns();
    for (Entry entry; backlog->bytes.length - offset >= sizeof entry;) {
        memcpy(&entry, backlog->bytes.data + offset, sizeof entry);
        size_t size = MIN(sizeof entry + entry.length, backlog->bytes.length - offset);
        ARRAY_PUSH(backlog->queue, (Queued){MIN(entry.time, now), offset, size});
        offset += size;
    }
}

static void copy_chunk(Inbox *inbox, size_t chunk) {
    _Atomic uint32_t *state = &inbox->channel->used[chunk];
    uint32_t *copied = &inbox->copied[chunk];
    uint32_t used = MIN(*state & ~(uint32_t)CHUNK_BUSY, (uint32_t)CHUNK_BYTES);
    if (used > *copied)
        copy_entries(&inbox->backlog,
                     (Slice){inbox->channel->chunks[chunk] + *copied, used - *copied});
    *copied = used;
    if (used && atomic_compare_exchange_strong(state, &used, 0))
        *copied = 0;
}

typedef struct {
    EntryTaker *take;
    void *context;
} Delivery;

static void deliver(void *context, int64_t time, Slice report) {
    const Delivery *delivery = context;
    Entry entry;
    (void)time;
    memcpy(&entry, report.data, sizeof entry);
    delivery->take(delivery->context, &entry, slice_after(report, sizeof entry));
}

void inbox_drain(Inbox *inbox, int64_t until, EntryTaker *take, void *context) {
    inbox->channel->readings++;
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++)
        copy_chunk(inbox, chunk);
    backlog_drain(&inbox->backlog, until, deliver, &(Delivery){take, context});
}

size_t inbox_writers(const Inbox *inbox) {
    struct shmid_ds status;
    return shmctl(inbox->id, IPC_STAT, &status) == 0 && status.shm_nattch ? status.shm_nattch - 1
                                                                          : 0;
}

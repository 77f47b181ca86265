// Our end of the channel: makes it, and takes its entries in order of time.
#pragma once

#include "base/error.h"
#include "record/backlog.h"
#include "record/preload/channel.h"

typedef struct {
    Channel *channel;
    int id;
    Text address; // the value of CHANNEL_VARIABLE
    uint32_t copied[CHUNK_COUNT];
    Backlog backlog;
} Inbox;

bool inbox_open(Inbox *inbox, Error *error);

// The writers then find the window closed.
void inbox_close(Inbox *inbox);

// Hands over the entries up to `until`, which must not be later than now.
typedef void EntryTaker(void *context, const Entry *entry, Slice bytes);
void inbox_drain(Inbox *inbox, int64_t until, EntryTaker *take, void *context);

// How many other processes have the channel.
size_t inbox_writers(const Inbox *inbox);

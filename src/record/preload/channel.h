// The shared memory through which a program's threads hand their lines to dnnlens.
//
// It is a System V segment, which needs no descriptor that the program could close and no file that
// could be left behind. A writer appends to any chunk that is not busy, so a stopped or killed one
// holds nobody up. Entries carry their time, and the reader puts them in order.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

// "ID KEY PLACE": the segment, a random number that it holds too, and channel_place().
#define CHANNEL_VARIABLE "DNNLENS_CHANNEL"

// The path of the library.
#define PRELOAD_VARIABLE "DNNLENS_PRELOAD"

enum {
    CHUNK_BYTES = 32 * 1024,
    CHUNK_COUNT = 1024,
    CHUNK_BUSY = 1 << 30,
    LONGEST_ENTRY = 8 * 1024,
    PLACE_BYTES = 128,
    WAIT_STACK_BYTES = 1024,
};

typedef enum {
    ENTRY_LOG,   // a library's line, or a piece of one
    ENTRY_OP,    // the fields of an op record
    ENTRY_BEGIN, // "FACTS,NAME" of a span
    ENTRY_END,
    ENTRY_PRINTED, // a copy of one of the program's own lines
    ENTRY_ECHOED,  // the same, where the line will come through the relay too
    ENTRY_RELAYED, // bytes of the program's standard output
    ENTRY_PROCESS, // an int32_t rank or -1, and the command
    ENTRY_THREAD_END,
    ENTRY_WAIT,    // a Wait that has just ended
    ENTRY_LOADING, // one byte: whether the thread is now in a data loader
} EntryType;

// Its bytes follow it.
typedef struct {
    int64_t time;
    uint32_t pid;
    uint32_t tid;
    uint32_t leader; // of its OpenMP team, or else itself
    uint16_t length;
    uint8_t type;
    bool after_gap; // entries of this writer are missing before it
} Entry;

typedef struct {
    int64_t start;
    uint64_t is_on_condition;
    uint64_t caller;
    char stack[WAIT_STACK_BYTES]; // as much of its top as could be read
} Wait;

typedef struct {
    uint64_t device;
    uint64_t inode;
    bool is_relayed;
} OutputFile;

typedef struct {
    uint64_t key;
    _Atomic int64_t from; // the window to record, on the log's clock
    _Atomic int64_t until;
    _Atomic bool wants_waits;
    _Atomic bool output_has_records;    // some have come through the relay
    _Atomic uint64_t readings;          // counts the reader's rounds
    _Atomic uint64_t dropped;           // lines
    OutputFile outputs[2];              // the program's standard output and error
    _Atomic uint32_t used[CHUNK_COUNT]; // bytes of each chunk, with CHUNK_BUSY
    char chunks[CHUNK_COUNT][CHUNK_BYTES];
} Channel;

// Never waits. Returns false if the first `chunks` have no room.
static inline bool channel_write(Channel *channel, const Entry *entry, const void *bytes,
                                 size_t chunks) {
    uint32_t size = (uint32_t)sizeof *entry + entry->length;
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        uint32_t used = atomic_load_explicit(&channel->used[chunk], memory_order_relaxed);
        if (used > CHUNK_BYTES - size ||
            !atomic_compare_exchange_strong(&channel->used[chunk], &used, used | CHUNK_BUSY))
            continue;
        memcpy(channel->chunks[chunk] + used, entry, sizeof *entry);
        memcpy(channel->chunks[chunk] + used + sizeof *entry, bytes, entry->length);
        atomic_store_explicit(&channel->used[chunk], used + size, memory_order_release);
        return true;
    }
    return false;
}

// Names the host and the IPC namespace, outside which a segment's id means nothing.
static inline void channel_place(char place[PLACE_BYTES]) {
    struct utsname host = {0};
    struct stat space = {0};
    uname(&host);
    stat("/proc/self/ns/ipc", &space);
    snprintf(place, PLACE_BYTES, "%s/%llu", host.nodename, (unsigned long long)space.st_ino);
}

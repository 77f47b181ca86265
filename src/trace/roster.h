// The processes and threads of a stream that is being read.
#pragma once

#include "trace/trace.h"

typedef struct {
    Trace *trace;
    Stream *stream;
    Thread *unnamed; // takes the lines that do not say who wrote them
    Interner pids;
    ARRAY(Process *) processes;
    Interner thread_ids;
    ARRAY(Thread *) living; // by id; NULL once it has ended, since ids are used again
} Roster;

Roster roster_begin(Trace *trace, const char *name, Recording *recording);

// These make what they do not know yet. Past MAX_THREADS, the trace fails.
Process *roster_process(Roster *roster, uint32_t pid, uint64_t line);
Thread *roster_thread(Roster *roster, ThreadId id, uint64_t line);

void roster_end_thread(Roster *roster, ThreadId id, uint64_t line);

// The recording ends here, and the program goes on.
void roster_stop(Roster *roster, uint64_t line);

// Adds the stream to the trace, if it has anything. `line` is the last.
void roster_finish(Roster *roster, uint64_t line);

// Runs ops on a real libdnnl, or products on a BLAS. The library is in a child process, so an op
// that crashes or hangs it costs only that op.
#pragma once

#include "parse/catalog.h"
#include "replay/protocol.h"

typedef struct Replayer Replayer;

typedef struct {
    Source source;
    Label version;
    char isa[256];     // as its header has it
    bool sets_threads; // a libdnnl does if it is built on OpenMP
    double threads;    // that it uses unless they are set
    bool gives_reasons;
} LibraryFacts;

// Its texts last as long as the replayer.
typedef struct {
    const Op *op;        // as oneDNN printed it, with its kernel and layouts; NULL on failure
    double ns;           // of a call, or NAN
    const char *failure; // or NULL
} ReplayResult;

// `library` may be NULL, for the system's own. A `most_bytes` of 0 stands for half of the free
// memory, up to MOST_TENSOR_GIB.
enum { MOST_TENSOR_GIB = 8, LONGEST_REQUEST_S = 10 };
Replayer *replayer_new(const char *library, WorkerSettings settings, Error *error);
void replayer_free(Replayer *replayer);

// Requests fail at once while the function returns true.
void replayer_watch(Replayer *replayer, bool (*is_cancelled)(void));

const LibraryFacts *replayer_facts(const Replayer *replayer);

// It gives up after `limit_ns`.
ReplayResult replayer_run(Replayer *replayer, const Request *request, double limit_ns);

// Until the next request. Its idle threads would otherwise spin, and slow another library's.
void replayer_pause(const Replayer *replayer);

// How long the worker's present threads have waited for a CPU, in all.
double replayer_waits(const Replayer *replayer);

// Why that kernel declined the op of the last request, in the library's words; or NULL.
const char *replayer_reason(const Replayer *replayer, const char *impl);

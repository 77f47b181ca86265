// What dnnlens and its worker say to each other. The worker is a program of its own that needs only
// libc, so that a libdnnl can bring its own C++ and OpenMP runtimes. Its standard input is the
// socket, its standard output gets what the library prints, and its argument, if any, is the
// library's path.
#pragma once

#include "base/error.h"
#include "parse/spec.h"

#define WORKER_FILE "dnnlens-replay"

// The first message to it.
typedef struct {
    double cache_bytes; // of all levels together
    double most_bytes;  // that an op's tensors may take
    Name isa_limit;     // a value of ONEDNN_MAX_CPU_ISA, or ""
    bool is_blas;       // the library is a BLAS, and each request an f32 matmul
} WorkerSettings;

typedef struct {
    OpSpec spec;
    int threads;
    bool cold_weights; // each call reads weights that no cache holds
    double ns;         // to spend on it, unless a few calls take longer; 0 only makes the primitive
} Request;

// The first one tells whether the library could be loaded.
typedef struct {
    Error error;
    double ns; // of the median call
    int version[3];
    bool sets_threads;
    Source source;
} Reply;

// The worker, which makes and times ops on request.
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "replay/protocol.h"
#include "replay/worker/blas.h"
#include "replay/worker/primitive.h"
#include "replay/worker/timing.h"

enum { PAGE_BYTES = 4096, CACHED_PRIMITIVES = 1024 };

// In every floating-point type, this byte over and over is an ordinary number.
enum { FILLING = 0x3c };

static const double CACHES_PER_POOL = 4;
static const double LARGEST_POOL_BYTES = 2e9;

// It is kept from op to op, since fresh pages cost more than most ops.
typedef struct {
    char *bytes;
    size_t size;
} Room;

typedef struct {
    Library library;
    const WorkerSettings *settings;
    Room tensors;
    Room pool; // of weights, which cold calls go through in turn
    size_t pool_offset;
} Worker;

typedef struct {
    int id;
    void *memory;
} Operand;

static bool make_room(Library *library, Room *room, size_t size) {
    if (size <= room->size)
        return true;
    if (room->size)
        munmap(room->bytes, room->size);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *room = bytes == MAP_FAILED ? (Room){0} : (Room){bytes, size};
    if (!room->size)
        LIBRARY_FAIL(library, "there is no memory for its %s", BYTES(size));
    return room->size;
}

static size_t size_of(Library *library, const Argument *argument) {
    size_t size = DNNL_VALUE(size_t, library, "memory_desc_get_size", argument->descriptor);
    return size > SIZE_MAX / 2 ? size : (size / PAGE_BYTES + 1) * PAGE_BYTES;
}

static void make_operands(Worker *worker, const Primitive *primitive, Operand *operands) {
    Library *library = &worker->library;
    double total = 0;
    for (size_t i = 0; i < primitive->argument_count; i++)
        total += (double)size_of(library, &primitive->arguments[i]);
    if (total > worker->settings->most_bytes)
        LIBRARY_FAIL(library, "its tensors take %s, and the limit is %s", BYTES(total),
                     BYTES(worker->settings->most_bytes));
    if (error_is_set(&library->error) || !make_room(library, &worker->tensors, (size_t)total))
        return;
    char *at = worker->tensors.bytes;
    for (size_t i = 0; i < primitive->argument_count; i++) {
        const Argument *argument = &primitive->arguments[i];
        size_t size = size_of(library, argument);
        memset(at, argument->id == ARGUMENT_WORKSPACE ? 0 : FILLING, size);
        operands[i].id = argument->id;
        DNNL(library, "memory_create", &operands[i].memory, argument->descriptor, library->engine,
             at);
        library_own(library, operands[i].memory, "memory_destroy");
        at += size;
    }
}

// Weights that no cache holds; or NULL for those that are too large to be there anyway.
static char *next_cold_weights(Worker *worker, size_t size) {
    double wanted = fmin(CACHES_PER_POOL * worker->settings->cache_bytes,
                         fmin(LARGEST_POOL_BYTES, worker->settings->most_bytes));
    if (!worker->pool.size && make_room(&worker->library, &worker->pool, (size_t)wanted))
        memset(worker->pool.bytes, FILLING, worker->pool.size);
    if (size > worker->pool.size)
        return NULL;
    size_t offset = worker->pool_offset + size > worker->pool.size ? 0 : worker->pool_offset;
    worker->pool_offset = offset + size;
    return worker->pool.bytes + offset;
}

static double time_calls(Worker *worker, const Request *request, const Primitive *primitive) {
    Library *library = &worker->library;
    Operand operands[MOST_ARGUMENTS] = {{0}};
    make_operands(worker, primitive, operands);
    int (*execute)(void *, void *, int, const Operand *) =
        library_function(library, "primitive_execute");
    int (*wait)(void *) = library_function(library, "stream_wait");
    int count = (int)primitive->argument_count;
    int weights_id = request->spec.kind == KIND_REORDER ? ARGUMENT_SRC : ARGUMENT_WEIGHTS;
    int weights = 0;
    while (weights < count && operands[weights].id != weights_id)
        weights++;
    Timing timing = {request->ns, .calls = 0};
    while (execute && wait && !error_is_set(&library->error) && timing_wants_more(&timing)) {
        char *cold =
            request->cold_weights && weights < count
                ? next_cold_weights(worker, size_of(library, &primitive->arguments[weights]))
                : NULL;
        if (cold)
            DNNL(library, "memory_set_data_handle", operands[weights].memory, cold);
        double start = clock_now_ns();
        library_check(library, execute(primitive->handle, library->stream, count, operands));
        wait(library->stream);
        timing_add(&timing, start);
    }
    return error_is_set(&library->error) ? NAN : timing_median(&timing);
}

static double time_primitive(Worker *worker, const Request *request) {
    Library *library = &worker->library;
    Primitive primitive;
    // Kernels say why they decline only for a primitive that is not in the library's cache.
    DNNL(library, "set_primitive_cache_capacity", request->ns > 0 ? CACHED_PRIMITIVES : 0);
    primitive_make(library, &request->spec, &primitive);
    return request->ns > 0 ? time_calls(worker, request, &primitive) : NAN;
}

static double time_blas(Worker *worker, const Request *request, const Blas *blas) {
    const TensorSpec *tensors = request->spec.tensors;
    int64_t m = (int64_t)tensors[TENSOR_SRC].dims.size[0];
    int64_t k = (int64_t)tensors[TENSOR_WEIGHTS].dims.size[0];
    int64_t n = (int64_t)tensors[TENSOR_WEIGHTS].dims.size[1];
    size_t weights_size = sizeof(float) * (size_t)(k * n);
    size_t source_size = sizeof(float) * (size_t)(m * k);
    size_t size = weights_size + source_size + sizeof(float) * (size_t)(m * n);
    if (!make_room(&worker->library, &worker->tensors, size))
        return NAN;
    char *weights = memset(worker->tensors.bytes, FILLING, size);
    char *source = weights + weights_size;
    Timing timing = {request->ns, .calls = 0};
    while (timing_wants_more(&timing)) {
        char *cold = request->cold_weights ? next_cold_weights(worker, weights_size) : NULL;
        double start = clock_now_ns();
        blas_multiply(blas, m, k, n, source, cold ? cold : weights, source + source_size);
        timing_add(&timing, start);
    }
    return timing_median(&timing);
}

int main(int argument_count, char **arguments) {
    static WorkerSettings settings;
    static Worker worker = {.settings = &settings};
    static Request request;
    const int socket = STDIN_FILENO;
    Library *library = &worker.library;
    if (recv(socket, &settings, sizeof settings, 0) != sizeof settings) {
        fputs("This is a part of dnnlens. Use: dnnlens replay LOG\n", stderr);
        return 2;
    }
    if (*settings.isa_limit.text) {
        setenv("ONEDNN_MAX_CPU_ISA", settings.isa_limit.text, 1);
        setenv("DNNL_MAX_CPU_ISA", settings.isa_limit.text, 1);
    }
    const char *path = argument_count > 1 ? arguments[1] : NULL;
    Blas blas = {SOURCE_ONEDNN, .sgemm = NULL};
    bool is_open =
        settings.is_blas ? blas_open(&blas, path, &library->error) : library_open(library, path);
    void (*set_threads)(int) = blas.set_threads;
    if (library->handle)
        set_threads = dlsym(library->handle, "omp_set_num_threads");
    Reply reply = {library->error,
                   NAN,
                   {library->major, library->minor, library->patch},
                   set_threads,
                   blas.source};
    while (send(socket, &reply, sizeof reply, MSG_NOSIGNAL) > 0 && is_open &&
           recv(socket, &request, sizeof request, 0) == sizeof request) {
        if (set_threads)
            set_threads(request.threads);
        reply.ns = settings.is_blas ? time_blas(&worker, &request, &blas)
                                    : time_primitive(&worker, &request);
        reply.error = library->error;
        library_release(library);
        fflush(stdout);
    }
    return 0;
}

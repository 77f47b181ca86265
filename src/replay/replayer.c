#include "replay/replayer.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/installed.h"
#include "parse/parser.h"
#include "record/cpus.h"

enum { POLL_MS = 50, LOADING_S = 60 };

typedef struct {
    const char *impl; // or ""
    const char *location;
    const char *reason;
} Refusal;

struct Replayer {
    WorkerSettings settings;
    char *program;
    char *library; // or NULL
    LibraryFacts facts;
    bool (*is_cancelled)(void); // or NULL
    pid_t worker;               // or 0
    bool has_pool; // of cold weights, which the worker fills at the first request for them
    int socket;
    int printed; // a file that gets the worker's output
    Catalog catalog;
    Parser *parser;
    const Op *made; // these two are of the last request
    ARRAY(Refusal) refusals;
};

static const char *keep(Replayer *replayer, Slice text) {
    return interner_printable(&replayer->catalog.strings, text);
}

// Primitives within a primitive are printed before it.
static void on_timed(void *context, const TimedRecord *record) {
    ((Replayer *)context)->made =
        record->type == TIMED_NESTED_CREATE ? ((Replayer *)context)->made : record->op;
}

static void on_header(void *context, uint64_t line, HeaderField field, Slice value) {
    LibraryFacts *facts = &((Replayer *)context)->facts;
    (void)line;
    if (field == HEADER_ISA)
        snprintf(facts->isa, sizeof facts->isa, "%s", keep(context, value));
    else if (field == HEADER_THREADS)
        facts->threads = leading_number(value, 1);
}

static void on_message(void *context, const MessageRecord *record) {
    Replayer *replayer = context;
    if (record->type == MESSAGE_DISPATCH)
        ARRAY_PUSH(replayer->refusals,
                   (Refusal){keep(replayer, record->impl), keep(replayer, record->location),
                             keep(replayer, record->text)});
}

static void skip_damage(void *context, uint64_t line, const char *reason) {
    (void)context, (void)line, (void)reason;
}

static void skip_record(void *context, uint64_t line, const RunRecord *record) {
    (void)context, (void)line, (void)record;
}

static void skip_text(void *context, uint64_t line, Slice text) {
    (void)context, (void)line, (void)text;
}

static void read_printed(Replayer *replayer) {
    char block[16384];
    replayer->made = NULL;
    replayer->refusals.count = 0;
    off_t offset = 0;
    for (ssize_t length; (length = pread(replayer->printed, block, sizeof block, offset)) > 0;
         offset += length)
        parser_feed(replayer->parser, (Slice){block, (size_t)length});
    parser_end_file(replayer->parser, INPUT_WHOLE);
    if (ftruncate(replayer->printed, 0) != 0)
        replayer->made = NULL;
}

static int stop_worker(Replayer *replayer) {
    int status = 0;
    if (replayer->worker) {
        kill(replayer->worker, SIGKILL);
        waitpid(replayer->worker, &status, 0);
        close(replayer->socket);
    }
    replayer->worker = 0;
    replayer->has_pool = false;
    return status;
}

static bool was_cancelled(const Replayer *replayer) {
    return replayer->is_cancelled && replayer->is_cancelled();
}

// The time is counted in short waits, so that a stop by Ctrl-Z does not use it up.
static Reply await_reply(Replayer *replayer, double limit_ns) {
    Reply reply = {.ns = NAN};
    struct pollfd wanted = {replayer->socket, POLLIN, 0};
    for (int waits = 0;
         waits < limit_ns / NS_PER_MS / POLL_MS && !wanted.revents && !was_cancelled(replayer);
         waits++)
        poll(&wanted, 1, POLL_MS);
    if (wanted.revents && recv(replayer->socket, &reply, sizeof reply, 0) == sizeof reply)
        return reply;
    int status = stop_worker(replayer);
    if (!wanted.revents && was_cancelled(replayer))
        error_format(&reply.error, "the replay was interrupted");
    else if (!wanted.revents)
        error_format(&reply.error, "it was stopped after %s", DURATION(limit_ns));
    else
        error_format(&reply.error, "it crashed the library (%s)",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the library exited");
    return reply;
}

static _Noreturn void become_worker(const Replayer *replayer, int socket, pid_t parent) {
    // Ctrl-C is for dnnlens, and a paused process would have an orphaned group hung up.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    // If memory runs out after all, this is the process to end.
    dprintf(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000");
    if (getppid() != parent || dup2(socket, STDIN_FILENO) < 0 ||
        dup2(replayer->printed, STDOUT_FILENO) < 0 || dup2(replayer->printed, STDERR_FILENO) < 0)
        _exit(1);
    execv(replayer->program, (char *[]){replayer->program, replayer->library, NULL});
    _exit(1);
}

static bool start_worker(Replayer *replayer, Error *error) {
    int ends[2];
    pid_t parent = getpid();
    if (replayer->printed < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot start a process for the library: %m");
    pid_t child = fork();
    if (child == 0)
        become_worker(replayer, ends[1], parent);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return FAIL(error, "cannot start a process for the library: %m");
    }
    replayer->worker = child;
    replayer->socket = ends[0];
    send(replayer->socket, &replayer->settings, sizeof replayer->settings, MSG_NOSIGNAL);
    Reply reply = await_reply(replayer, LOADING_S * NS_PER_S);
    if (error_is_set(&reply.error)) {
        const char *lead = replayer->worker || was_cancelled(replayer) ? ""
                           : replayer->settings.is_blas ? "the BLAS cannot be loaded: "
                                                        : "oneDNN cannot be loaded: ";
        stop_worker(replayer);
        return FAIL(error, "%s%.900s", lead, reply.error.message);
    }
    replayer->facts.source = reply.source;
    replayer->facts.version =
        label_printf("%d.%d.%d", reply.version[0], reply.version[1], reply.version[2]);
    replayer->facts.sets_threads = reply.sets_threads;
    replayer->facts.gives_reasons = reply.version[0] == 3 && reply.version[1] >= 2;
    return true;
}

static double free_memory(void) {
    double kib = (double)sysconf(_SC_AVPHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 1024;
    char line[128];
    FILE *file = fopen("/proc/meminfo", "r");
    while (file && fgets(line, sizeof line, file))
        kib = string_starts(line, "MemAvailable:") ? strtod(strchr(line, ':') + 1, NULL) : kib;
    if (file)
        fclose(file);
    return 1024 * kib;
}

Replayer *replayer_new(const char *library, WorkerSettings settings, Error *error) {
    char *program = installed_file(WORKER_FILE);
    if (!program) {
        error_format(error, WORKER_FILE " is neither beside dnnlens nor in " PKGLIBDIR);
        return NULL;
    }
    // The loader would not look for a bare name in the working directory.
    char *file = library ? realpath(library, NULL) : NULL;
    file = file || !library ? file : alloc_copy(library, strlen(library) + 1, 1);
    Replayer *replayer = alloc_zeroed(1, sizeof *replayer);
    if (settings.most_bytes == 0)
        settings.most_bytes = fmin(free_memory() / 2, MOST_TENSOR_GIB * 0x1p30);
    *replayer =
        (Replayer){settings, program, file, .printed = memfd_create("onednn-output", MFD_CLOEXEC),
                   .catalog.limit = UINT32_MAX};
    fcntl(replayer->printed, F_SETFL, O_APPEND);
    replayer->parser =
        parser_new(&replayer->catalog, &(Sink){replayer, on_timed, on_header, on_message,
                                               skip_damage, skip_record, skip_text});
    // The library prints its header with its first line.
    TensorSpec tensor = tensor_spec_plain("f32", (Dims){1, {1}});
    Request first = {{KIND_REORDER, .tensors = {[TENSOR_SRC] = tensor, [TENSOR_DST] = tensor}},
                     .threads = 1};
    const char *failure = start_worker(replayer, error) && !settings.is_blas
                              ? replayer_run(replayer, &first, LOADING_S * NS_PER_S).failure
                              : NULL;
    if (failure)
        error_format(error, "this oneDNN fails on the simplest op: %s", failure);
    if (!error_is_set(error))
        return replayer;
    replayer_free(replayer);
    return NULL;
}

void replayer_free(Replayer *replayer) {
    if (!replayer)
        return;
    stop_worker(replayer);
    close(replayer->printed);
    parser_free(replayer->parser);
    catalog_free(&replayer->catalog);
    FREE_ALL(replayer->refusals.items, replayer->program, replayer->library, replayer);
}

void replayer_watch(Replayer *replayer, bool (*is_cancelled)(void)) {
    replayer->is_cancelled = is_cancelled;
}

const LibraryFacts *replayer_facts(const Replayer *replayer) {
    return &replayer->facts;
}

ReplayResult replayer_run(Replayer *replayer, const Request *request, double limit_ns) {
    Reply reply = {.ns = NAN};
    if (replayer->worker || start_worker(replayer, &reply.error)) {
        kill(replayer->worker, SIGCONT);
        send(replayer->socket, request, sizeof *request, MSG_NOSIGNAL);
        // The page faults of up to 2 GB are not the op's time.
        bool fills_pool = request->cold_weights && request->ns > 0 && !replayer->has_pool;
        replayer->has_pool |= fills_pool;
        reply = await_reply(replayer, limit_ns + (fills_pool ? LOADING_S * NS_PER_S : 0));
    }
    read_printed(replayer);
    if (!replayer->made && !replayer->settings.is_blas && !error_is_set(&reply.error))
        error_format(
            &reply.error,
            "the library does not say what it made, so it may be built without verbose mode");
    return error_is_set(&reply.error)
               ? (ReplayResult){NULL, NAN, keep(replayer, slice_of(reply.error.message))}
               : (ReplayResult){replayer->made, reply.ns, NULL};
}

void replayer_pause(const Replayer *replayer) {
    if (replayer->worker)
        kill(replayer->worker, SIGSTOP);
}

double replayer_waits(const Replayer *replayer) {
    glob_t threads = {0};
    double ns = 0;
    glob(FORMATTED("/proc/%d/task/*/schedstat", replayer->worker), GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        ns += leading_number(slice_word_at(system_setting("%s", threads.gl_pathv[i]), 1), 0);
    globfree(&threads);
    return ns;
}

// Many refusals name no kernel, but only its source file.
static const struct {
    const char *impl;
    const char *file;
} SOURCES[] = {
    {"brdgmm_dw:", "brdgmm_dw_conv"},
    {"jit_dw:", "uni_dw_conv"},
    {"brg_conv", "brgemm_conv"},
    {"brgconv", "brgemm_conv"},
    {"brg_matmul:", "brgemm_matmul"},
    {"jit_1x1:avx2", "avx2_1x1_conv"},
    {"jit:avx2", "avx2_conv"},
    {"jit_1x1:avx512", "avx512_common_1x1_conv"},
    {"jit:avx512", "avx512_common_conv"},
    {"jit_uni_int8", "uni_x8s8s32x"},
    {"jit:", "uni_pool"},
    {"bnorm_jit:", "uni_batch_normalization"},
};

// A kernel's name is not yet settled after the colon when it declines.
static bool is_about(const Refusal *refusal, const char *impl) {
    bool is_its_file = false;
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++)
        is_its_file |=
            string_starts(impl, SOURCES[i].impl) && strstr(refusal->location, SOURCES[i].file);
    return *refusal->impl ? strncmp(refusal->impl, impl, strcspn(impl, ":") + 1) == 0 : is_its_file;
}

// A kernel also declines once for each instruction set and type that it is built for.
const char *replayer_reason(const Replayer *replayer, const char *impl) {
    FOR_EACH (refusal, replayer->refusals) {
        if (is_about(refusal, impl) && !strstr(refusal->reason, "unsupported isa") &&
            !strstr(refusal->reason, "datatype"))
            return refusal->reason;
    }
    return NULL;
}

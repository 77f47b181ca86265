#include "record/capture.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "parse/chatter.h"
#include "parse/scanner.h"
#include "record/program.h"
#include "record/relay.h"
#include "record/sampler.h"

enum { BUFFER_SIZE = 128 * 1024, TICK_MS = 25, NAP_MS = 2 };

// Workers that outlive their launcher are recorded until they print nothing for this long, and use
// less CPU time in it than this. A daemon that only polls stays below that.
static const double LINGER_NS = 2e9;
static const double LEAST_WORK_NS = 2e8;

typedef struct {
    const Capture *capture;
    Outcome outcome;
    Program program;
    Relay relay;
    Sampler *sampler;
    Chatter chatter;
    Text own;     // words for the screen
    Text partial; // the log's unfinished line
    Text log;
    bool stamping;
    bool has_timed_spans; // which place MKL's calls better than their stamps do
    double active_at;
    double work; // since then
    char buffer[BUFFER_SIZE];
} Recorder;

static bool write_all(int descriptor, Slice bytes) {
    while (bytes.length) {
        ssize_t count = write(descriptor, bytes.data, bytes.length);
        if (count < 0 && errno != EINTR &&
            !(errno == EAGAIN && poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1) > 0))
            return false;
        bytes = slice_after(bytes, count > 0 ? (size_t)count : 0);
    }
    return true;
}

static void show_own_words(Recorder *recorder) {
    const Capture *capture = recorder->capture;
    Slice own = text_slice(&recorder->own);
    if (own.length && capture->screen >= 0 && !recorder->outcome.screen_closed) {
        recorder->outcome.mid_line = !slice_ends(own, "\n");
        recorder->outcome.screen_closed = !write_all(capture->screen, own) && errno == EPIPE;
    }
    if (recorder->outcome.screen_closed)
        program_close_output(&recorder->program);
    capture->tick(capture->context, own);
    text_truncate(&recorder->own, 0);
}

// MKL prints a call when it ends, and gives no time for that. A span need not give one.
static void add_line(Recorder *recorder, Slice line, int64_t arrival) {
    MarkerMatch match = marker_find(line);
    const char *blank = run_missing_time(slice_between(match.start, slice_end(line)));
    recorder->has_timed_spans |=
        match.marker == MARKER_RUN && !blank && slice_find(line, ",begin,");
    if (blank) {
        recorder->stamping = true;
        text_append(&recorder->log, slice_between(line.data, blank));
        run_write_time(&recorder->log, arrival);
    }
    text_append(&recorder->log, blank ? slice_between(blank, slice_end(line)) : line);
    if (match.marker != MARKER_NONE && DIALECTS[match.marker].lacks_clock &&
        !slice_find(line, ARRIVAL_KEY) &&
        DIALECTS[match.marker].judge(
            slice_between(match.start + match.length + 1, slice_end(line))) == OPENING_RECORD &&
        !slice_find(line, " Product build")) {
        recorder->stamping = true;
        text_add(&recorder->log, ARRIVAL_KEY);
        run_write_time(&recorder->log, arrival);
    }
    text_add(&recorder->log, "\n");
}

// Only whole lines enter the log, so that our records never land inside one.
static void take_bytes(Recorder *recorder, Slice bytes, int64_t arrival) {
    Text *partial = &recorder->partial;
    chatter_filter(&recorder->chatter, bytes, &recorder->own);
    for (const char *end = slice_end(bytes); bytes.length;) {
        Slice line = slice_take(&bytes, '\n');
        bool whole = slice_end(line) < end;
        if (partial->length || !whole) {
            text_append(partial, line);
            line = text_slice(partial);
        }
        if (whole || partial->length > MAX_RECORD) {
            add_line(recorder, line, arrival);
            text_truncate(partial, 0);
        }
    }
}

static void hand_over(Recorder *recorder) {
    const Capture *capture = recorder->capture;
    if (recorder->log.length && capture->log)
        fwrite(recorder->log.data, 1, recorder->log.length, capture->log);
    if (recorder->log.length && capture->record)
        capture->record(capture->context, text_slice(&recorder->log));
    text_truncate(&recorder->log, 0);
}

static void read_output(Recorder *recorder) {
    ssize_t count = read(recorder->program.output, recorder->buffer, BUFFER_SIZE);
    if (count > 0) {
        take_bytes(recorder, (Slice){recorder->buffer, (size_t)count}, clock_wall_ns());
        recorder->active_at = clock_now_ns();
    } else if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
        program_close_output(&recorder->program);
    }
    show_own_words(recorder);
    // A reader that waits makes the writer wake it for every line. Only a stamp is worth that.
    if ((!recorder->stamping || recorder->has_timed_spans) && count > 0 && count < PIPE_BUF / 2)
        clock_sleep_ms(NAP_MS);
}

static void do_chores(Recorder *recorder) {
    Program *program = &recorder->program;
    bool had_ended = program->ended;
    relay_update(&recorder->relay, program_has_ended(program) ? 0 : program->id);
    if (recorder->relay.resized)
        program_resize(program, recorder->capture->screen);
    recorder->relay.resized = false;
    if (recorder->sampler)
        recorder->work += sampler_take(recorder->sampler, &recorder->log);
    if (recorder->work > LEAST_WORK_NS || !had_ended) {
        recorder->active_at = clock_now_ns();
        recorder->work = 0;
    }
    hand_over(recorder);
    show_own_words(recorder);
}

static void follow(Recorder *recorder) {
    Program *program = &recorder->program;
    for (double chores_at = 0; !program->ended || program->output >= 0;) {
        struct pollfd waits[] = {{program->output, POLLIN, 0},
                                 {recorder->relay.signals, POLLIN, 0}};
        bool quiet = poll(waits, COUNT_OF(waits), TICK_MS) == 0;
        if (waits[0].revents)
            read_output(recorder);
        // A prompt can end as a record begins, but then nothing follows it.
        if (quiet)
            chatter_release(&recorder->chatter, &recorder->own);
        if (quiet || waits[1].revents || clock_now_ns() > chores_at ||
            recorder->log.length > BUFFER_SIZE) {
            do_chores(recorder);
            chores_at = clock_now_ns() + TICK_MS * 1e6;
        }
        bool given_up = recorder->relay.interrupted
                            ? quiet || (waits[1].revents && !waits[0].revents &&
                                        clock_now_ns() > recorder->active_at + TICK_MS * 1e6)
                            : clock_now_ns() > recorder->active_at + LINGER_NS;
        if (program->ended && given_up)
            break;
    }
}

// Leaves a process behind that reads for the workers, or their next line would kill them. It keeps
// no pipe of ours open, since whoever waits for its end would then wait for them.
static void keep_workers_alive(Recorder *recorder) {
    int screen = recorder->capture->screen;
    struct stat status;
    bool shown = screen >= 0 && fstat(screen, &status) == 0 && !S_ISFIFO(status.st_mode) &&
                 !S_ISSOCK(status.st_mode);
    if (fork() != 0)
        return;
    dup2(recorder->program.output, STDIN_FILENO);
    if (!shown || dup2(screen, STDOUT_FILENO) < 0)
        close(STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    for (ssize_t count; (count = read(STDIN_FILENO, recorder->buffer, BUFFER_SIZE)) > 0;) {
        chatter_filter(&recorder->chatter, (Slice){recorder->buffer, (size_t)count},
                       &recorder->own);
        write_all(STDOUT_FILENO, text_slice(&recorder->own));
        text_truncate(&recorder->own, 0);
    }
    _exit(0);
}

// 0 where it is not asked.
static double vector_bits(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
#else
    return 0;
#endif
}

static void begin_log(Recorder *recorder) {
    const Capture *capture = recorder->capture;
    const char *onednn = getenv("ONEDNN_VERBOSE");
    const char *mkl = getenv("MKL_VERBOSE");
    RunStart start = {SAMPLING_OFF, .vector_bits = vector_bits(),
                      .onednn_setting = slice_of(onednn ? onednn : ""),
                      .mkl_setting = slice_of(mkl ? mkl : "")};
    cpu_set_t cpus;
    start.cpus = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
    if (capture->sample) {
        bool sees_kernel = false;
        recorder->sampler = sampler_new(&sees_kernel);
        start.sampling = !recorder->sampler ? SAMPLING_REFUSED
                         : sees_kernel      ? SAMPLING_ALL
                                            : SAMPLING_USER;
    }
    if (start.sampling == SAMPLING_REFUSED) {
        Error reason;
        error_format(
            &reason,
            "cannot sample (%s), so time outside the log stays unknown. To allow it: sudo sysctl "
            "kernel.perf_event_paranoid=2, or in Docker --cap-add PERFMON",
            strerror(errno));
        capture->warn(capture->context, reason.message);
    }
    run_write_start(&recorder->log, clock_wall_ns(), &start);
}

static double ns_of(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

static void end_log(Recorder *recorder) {
    const Program *program = &recorder->program;
    int64_t time = clock_wall_ns();
    RunExit exit = {program->status, ns_of(program->usage.ru_utime), ns_of(program->usage.ru_stime),
                    (double)(program->usage.ru_minflt + program->usage.ru_majflt), 0};
    if (recorder->sampler)
        exit.most_threads = (double)sampler_finish(recorder->sampler, &recorder->log);
    run_write_exit(&recorder->log, time, &exit);
    // It stays without its newline, so that a record that was cut short still reads as that.
    text_append(&recorder->log, text_slice(&recorder->partial));
}

Outcome capture_run(const Capture *capture, Error *error) {
    Recorder *recorder = alloc_zeroed(1, sizeof *recorder);
    Program *program = &recorder->program;
    recorder->capture = capture;
    program_switch_logging_on();
    relay_begin(&recorder->relay, capture->command);
    begin_log(recorder);
    double start = clock_now_ns();
    recorder->outcome.started =
        program_start(program, capture->command, capture->screen, capture->errors, error);
    if (recorder->outcome.started)
        follow(recorder);
    recorder->outcome.ns = clock_now_ns() - start;
    end_log(recorder);
    chatter_release(&recorder->chatter, &recorder->own);
    if (recorder->outcome.started) {
        hand_over(recorder);
        show_own_words(recorder);
    }
    if (program->output >= 0) {
        capture->warn(
            capture->context,
            "the program has ended and left processes running; they are no longer recorded");
        keep_workers_alive(recorder);
    }
    program_close_output(program);
    relay_end(&recorder->relay);
    Outcome outcome = recorder->outcome;
    outcome.status = program->status;
    outcome.signal = program->signal;
    outcome.interrupted = recorder->relay.interrupted;
    text_free(&recorder->chatter.undecided);
    text_free(&recorder->own);
    text_free(&recorder->partial);
    text_free(&recorder->log);
    free(recorder);
    return outcome;
}

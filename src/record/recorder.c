#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/cpus.h"
#include "record/inbox.h"
#include "record/payload.h"
#include "record/program.h"
#include "record/relay.h"
#include "record/sampler.h"
#include "record/transcript.h"
#include "record/witness.h"

// An entry is written within this time of its stamp, and so is what it copies.
enum { TICK_MS = 20, SETTLING_NS = 10000000 };

// Workers that outlive their launcher are recorded until they print nothing for this long, and use
// less CPU time in it than this. A daemon that only polls stays below that.
static const double LINGER_NS = 2e9;
static const double LEAST_WORK_NS = 2e8;

// A worker that is still being loaded does not have the channel yet.
static const double LOADING_NS = 5e7;

// After a signal to end, a reader that takes nothing for this long is given up.
static const double STUCK_NS = 1e9;

struct Recorder {
    const RecordOptions *options;
    Outcome outcome;
    Payload payload;
    Witness witness;
    Inbox inbox;
    Relay relay;
    Program program;
    Sampler *sampler;
    Transcript transcript;
    Text log;
    uint64_t written;
    double started_at;
    double active_at;
    double work; // since then
    bool is_stopping;
};

static void warn(const Recorder *recorder, const char *message) {
    recorder->options->warn(recorder->options->context, message);
}

static void take_entry(void *context, const Entry *entry, Slice bytes) {
    Recorder *recorder = context;
    if (entry->type != ENTRY_WAIT && entry->type != ENTRY_LOADING)
        transcript_add(&recorder->transcript, entry, bytes);
    else if (recorder->sampler)
        sampler_note(recorder->sampler, entry, bytes);
}

static void hand_over(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    if (recorder->log.length && options->log)
        fwrite(recorder->log.data, 1, recorder->log.length, options->log);
    if (recorder->log.length && options->record)
        options->record(options->context, text_slice(&recorder->log));
    recorder->written += recorder->log.length;
    text_truncate(&recorder->log, 0);
}

// Returns whether there was anything but samples.
static bool take_entries(Recorder *recorder, int64_t until) {
    size_t before = recorder->log.length;
    inbox_drain(&recorder->inbox, until, take_entry, recorder);
    return recorder->log.length > before;
}

// A shell that waits for us must see the stop. Where none does, whoever stopped the program will
// continue only that.
static void follow_stop(Recorder *recorder) {
    bool is_job = false;
    for (int descriptor = 0; recorder->program.stopped_by && descriptor <= STDERR_FILENO;
         descriptor++)
        is_job |= tcgetpgrp(descriptor) == getpid() && getsid(0) != getpid();
    if (!recorder->program.stopped_by || !(is_job || recorder->witness.suspended)) {
        recorder->is_stopping = false;
    } else if (!recorder->is_stopping) {
        relay_ask(&recorder->relay);
        recorder->is_stopping = true;
    }
    if (recorder->is_stopping && !recorder->relay.unanswered) {
        recorder->is_stopping = recorder->witness.suspended = false;
        program_share_stop(&recorder->program);
    }
}

static void attend(Recorder *recorder, int wait_ms) {
    Program *program = &recorder->program;
    struct pollfd waits[] = {{recorder->witness.signals, POLLIN, 0},
                             {recorder->relay.control, POLLIN, 0}};
    poll(waits, COUNT_OF(waits), wait_ms);
    if (!program->ended) {
        program_update(program);
        recorder->active_at = clock_now_ns();
        recorder->outcome.ns = recorder->active_at - recorder->started_at;
    }
    witness_update(&recorder->witness, program->ended ? 0 : program->id);
    relay_update(&recorder->relay);
    follow_stop(recorder);
    if (recorder->options->tick)
        recorder->options->tick(recorder->options->context);
}

// The relay has the channel too, and ends when the last process that has its input does.
static bool has_survivors(const Recorder *recorder) {
    return recorder->relay.control >= 0 || inbox_writers(&recorder->inbox);
}

static bool has_all(const Recorder *recorder) {
    double quiet = clock_now_ns() - recorder->active_at;
    double patience = recorder->witness.interruption          ? TICK_MS * NS_PER_MS
                      : has_survivors(recorder)               ? LINGER_NS
                      : recorder->options->screen == NO_RELAY ? LOADING_NS
                                                              : 0;
    return recorder->program.ended && quiet >= patience;
}

// `taken` is the size of the last round's records.
static int pause_ms(const Recorder *recorder, size_t taken) {
    size_t room = sizeof recorder->inbox.channel->chunks;
    bool is_urgent = recorder->program.ended || recorder->witness.is_undecided || taken > room / 32;
    return taken > room / 8 ? 0 : is_urgent ? TICK_MS : ROUND_MS;
}

static void follow(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    Channel *channel = recorder->inbox.channel;
    for (size_t taken = 0; !has_all(recorder) && clock_wall_ns() - SETTLING_NS < channel->until;) {
        attend(recorder, pause_ms(recorder, taken));
        int64_t now = clock_wall_ns();
        bool is_active = take_entries(recorder, now - SETTLING_NS);
        if (recorder->sampler) {
            channel->wants_waits = now + ROUND_MS * INT64_C(1000000) >= channel->from;
            recorder->work += sampler_take(recorder->sampler, &recorder->log);
        }
        if ((is_active || recorder->work > LEAST_WORK_NS) && !recorder->witness.interruption) {
            recorder->active_at = clock_now_ns();
            recorder->work = 0;
        }
        taken = recorder->log.length;
        hand_over(recorder);
        if (options->most_bytes && recorder->written > options->most_bytes &&
            now < channel->until) {
            warn(recorder, FORMATTED("the log has reached %s, so the recording ends here. "
                                     "--max-size raises that limit",
                                     BYTES(options->most_bytes)));
            channel->until = clock_wall_ns();
        }
    }
}

// Our own words must follow the program's.
static void await_output(Recorder *recorder) {
    relay_ask(&recorder->relay);
    double asked_at = clock_now_ns();
    while (recorder->relay.unanswered &&
           !(recorder->witness.interruption && clock_now_ns() > asked_at + STUCK_NS)) {
        attend(recorder, TICK_MS);
        if (recorder->transcript.log) {
            take_entries(recorder, clock_wall_ns() - SETTLING_NS);
            hand_over(recorder);
        }
    }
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
    const RecordOptions *options = recorder->options;
    Channel *channel = recorder->inbox.channel;
    int64_t now = clock_wall_ns();
    RunStart start = {SAMPLING_OFF,
                      cpus_allowed(),
                      cpus_quota(""),
                      options->delay_ns,
                      vector_bits(),
                      slice_of(program_onednn_setting()),
                      slice_of(program_mkl_setting()),
                      false};
    channel->from = options->delay_ns > 0 ? now + (int64_t)options->delay_ns : 0;
    if (options->duration_ns > 0)
        channel->until = now + (int64_t)(options->delay_ns + options->duration_ns);
    if (options->sample) {
        Error refusal = {0};
        bool sees_kernel = false;
        recorder->sampler =
            sampler_new(recorder->program.id, channel->from, &sees_kernel, &refusal);
        start.sampling = !recorder->sampler ? SAMPLING_REFUSED
                         : sees_kernel      ? SAMPLING_ALL
                                            : SAMPLING_USER;
        channel->wants_waits = recorder->sampler && !channel->from;
        if (!recorder->sampler)
            warn(recorder, refusal.message);
    }
    if (!recorder->payload.library.length)
        warn(recorder, PRELOAD_FILE " is neither beside dnnlens nor in " PKGLIBDIR
                                    ", so threads cannot be told apart");
    recorder->transcript = (Transcript){channel, &recorder->log, .current = {0, 0}};
    run_write_start(&recorder->log, now, &start);
}

static double ns_of(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

static void end_log(Recorder *recorder) {
    const Program *program = &recorder->program;
    Channel *channel = recorder->inbox.channel;
    int64_t time = MIN(clock_wall_ns(), channel->until);
    RunExit exit = {program->status,
                    ns_of(program->usage.ru_utime),
                    ns_of(program->usage.ru_stime),
                    (double)(program->usage.ru_minflt + program->usage.ru_majflt),
                    0,
                    time == channel->until};
    channel->until = time;
    take_entries(recorder, INT64_MAX);
    if (recorder->sampler)
        exit.most_threads = (double)sampler_finish(recorder->sampler, time, &recorder->log);
    recorder->sampler = NULL;
    if (channel->dropped)
        run_write_dropped(&recorder->log, channel->dropped);
    Slice last_words = exit.goes_on ? slice_of("") : transcript_last_words(&recorder->transcript);
    run_write_exit(&recorder->log, time, &exit);
    // It stays without its newline, so that a record that was cut short still reads as that.
    text_append(&recorder->log, last_words);
    if (recorder->outcome.started)
        hand_over(recorder);
    if (recorder->outcome.started && time < channel->from)
        warn(recorder, "the program ended within --delay, so nothing was recorded");
    else if (recorder->outcome.started && !exit.goes_on && !recorder->witness.interruption &&
             has_survivors(recorder))
        warn(recorder,
             "the program has ended and left processes running; they are no longer recorded");
    transcript_free(&recorder->transcript);
    recorder->transcript = (Transcript){0};
}

static OutputFile output_file(int descriptor) {
    struct stat status = {0};
    fstat(descriptor, &status);
    return (OutputFile){status.st_dev, status.st_ino, false};
}

// Where standard error goes to the screen too, it takes the same way, which keeps their order.
static bool fork_program(Recorder *recorder, Error *error) {
    const RecordOptions *options = recorder->options;
    Channel *channel = recorder->inbox.channel;
    const Payload *payload = &recorder->payload;
    Launch launch = {options->command,
                     recorder->inbox.address.data,
                     payload->library.length ? payload->library.data : NULL,
                     options->modules ? payload->folder.data : NULL,
                     {-1, -1, -1},
                     &recorder->witness.old_mask};
    channel->outputs[0] = output_file(STDOUT_FILENO);
    channel->outputs[1] = output_file(STDERR_FILENO);
    bool good = options->screen == NO_RELAY ||
                relay_start(&recorder->relay, channel, options->screen, options->command, error);
    if (options->screen != NO_RELAY) {
        OutputFile screen = output_file(options->screen);
        bool shares = options->is_detached || (screen.device == channel->outputs[1].device &&
                                               screen.inode == channel->outputs[1].inode);
        channel->outputs[0] = output_file(recorder->relay.input);
        channel->outputs[0].is_relayed = true;
        launch.descriptors[STDIN_FILENO] =
            options->is_detached ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
        launch.descriptors[STDOUT_FILENO] = recorder->relay.input;
        launch.descriptors[STDERR_FILENO] = shares ? recorder->relay.input : -1;
    }
    good = good && program_fork(&recorder->program, &launch, error);
    for (int descriptor = STDIN_FILENO; descriptor <= STDOUT_FILENO; descriptor++) {
        if (launch.descriptors[descriptor] >= 0)
            close(launch.descriptors[descriptor]);
    }
    return good;
}

Recorder *recorder_run(const RecordOptions *options, Error *error) {
    Recorder *recorder = alloc_zeroed(1, sizeof *recorder);
    recorder->options = options;
    recorder->relay.control = -1;
    recorder->program.status = 2;
    witness_begin(&recorder->witness, options->command);
    if (!payload_prepare(&recorder->payload, options->modules, error) ||
        !inbox_open(&recorder->inbox, error) || !fork_program(recorder, error))
        return recorder;
    begin_log(recorder);
    recorder->started_at = clock_now_ns();
    recorder->outcome.started = program_release(&recorder->program, options->command[0], error);
    if (recorder->outcome.started) {
        follow(recorder);
        await_output(recorder);
    }
    end_log(recorder);
    return recorder;
}

Outcome recorder_outcome(const Recorder *recorder) {
    Outcome outcome = recorder->outcome;
    outcome.ended = recorder->program.ended;
    outcome.status = recorder->program.status;
    outcome.signal = recorder->program.signal;
    outcome.interruption = recorder->witness.interruption;
    outcome.screen_failure = recorder->relay.unanswered ? EPIPE : recorder->relay.state.failure;
    outcome.mid_line = recorder->relay.state.mid_line;
    return outcome;
}

Outcome recorder_finish(Recorder *recorder) {
    bool goes_on = recorder->outcome.started && !recorder->program.ended;
    while (goes_on && !recorder->program.ended)
        attend(recorder, TICK_MS);
    if (goes_on)
        await_output(recorder);
    witness_end(&recorder->witness);
    Outcome outcome = recorder_outcome(recorder);
    relay_leave(&recorder->relay);
    inbox_close(&recorder->inbox);
    payload_remove(&recorder->payload);
    text_free(&recorder->log);
    free(recorder);
    return outcome;
}

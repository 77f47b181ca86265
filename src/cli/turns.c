#include "cli/turns.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "record/pause.h"

enum { POLL_MS = 10 };

// Each program has a recorder process of its own, which is stopped with it.
typedef struct {
    Trial *trial;
    TrialResult *result; // shared with the recorder
    PausedTree *tree;
    pid_t recorder; // 0 before its first turn, and -1 after its last
    int64_t stopped_at;
    double own_ns;
    Text stops;
} Runner;

static void start(Trials *trials, Runner *runner, const Pauser *pauser) {
    fflush(NULL);
    runner->recorder = fork();
    if (runner->recorder < 0)
        error_format(&runner->result->error, "cannot start a process: %s", strerror(errno));
    if (runner->recorder != 0)
        return;
    close(pauser->lifeline);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    trials->is_quiet = true;
    trial_record(trials, runner->trial);
    *runner->result = runner->trial->result;
    _exit(fflush(runner->trial->log) != 0);
}

static void note_stop(Runner *runner) {
    run_write_stop(&runner->stops, runner->stopped_at, clock_wall_ns());
}

// Ctrl-Z stops the one that runs, and the shell then continues them all.
static void recover_from_suspension(Runner *runner, Runner *all, size_t count) {
    note_stop(runner);
    for (Runner *other = all; other < all + count; other++) {
        if (other != runner && other->recorder > 0)
            pause_tree(other->tree, other->recorder);
    }
}

static void take_turn(Trials *trials, Runner *runner, Runner *all, size_t count) {
    double end = clock_now_ns() + trials->turn_ns;
    bool is_last = true;
    for (const Runner *other = all; other < all + count; other++)
        is_last &= other == runner || other->recorder < 0;
    while (runner->recorder > 0 && (is_last || clock_now_ns() < end) && !signals_interrupted()) {
        int suspensions = signals_suspensions();
        runner->stopped_at = clock_wall_ns();
        clock_sleep_ms(POLL_MS);
        if (signals_suspensions() != suspensions)
            recover_from_suspension(runner, all, count);
        else
            runner->own_ns += (double)(clock_wall_ns() - runner->stopped_at);
        runner->recorder = waitpid(runner->recorder, NULL, WNOHANG) ? -1 : runner->recorder;
        trials_show_progress(trials);
    }
    runner->stopped_at = clock_wall_ns();
    if (runner->recorder > 0)
        pause_tree(runner->tree, runner->recorder);
}

static void finish(Runner *runner) {
    resume_tree(runner->tree);
    if (runner->recorder > 0) {
        kill(runner->recorder, SIGINT);
        waitpid(runner->recorder, NULL, 0);
    }
    Trial *trial = runner->trial;
    trial->result = *runner->result;
    trial->result.outcome.ns = runner->own_ns;
    // The program's last words may lack their newline.
    fseek(trial->log, 0, SEEK_END);
    fprintf(trial->log, "\n%s", text_string(&runner->stops));
    text_free(&runner->stops);
}

bool turns_record(Trials *trials, Trial *all, size_t count) {
    Pauser pauser;
    Error error = {0};
    TrialResult *results = mmap(NULL, count * sizeof *results, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (results == MAP_FAILED || !pauser_begin(&pauser, count, &error))
        return REFUSE("%s", results == MAP_FAILED ? strerror(errno) : error.message);
    AUTO_FREE Runner *runners = alloc_zeroed(count, sizeof *runners);
    for (size_t i = 0; i < count; i++)
        runners[i] = (Runner){&all[i], &results[i], &pauser.trees[i], .recorder = 0};
    for (size_t turn = 0, idle = 0; idle < count && !signals_interrupted(); turn++) {
        Runner *runner = &runners[turn % count];
        idle = runner->recorder < 0 ? idle + 1 : 0;
        if (runner->recorder > 0) {
            resume_tree(runner->tree);
            note_stop(runner);
        } else if (!runner->recorder) {
            start(trials, runner, &pauser);
        }
        take_turn(trials, runner, runners, count);
    }
    for (size_t i = 0; i < count; i++)
        finish(&runners[i]);
    pauser_end(&pauser);
    munmap(results, count * sizeof *results);
    trials->warned = true;
    return true;
}

#include "cli/rounds.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/runs.h"

static bool make_folder(const char *path) {
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           REFUSE("cannot make the folder %s: %s", path, strerror(errno));
}

// The runs of an earlier comparison would be taken for this one's.
static bool prepare_folders(const char *folder, size_t count) {
    bool good = make_folder(folder);
    for (size_t i = 0; good && i < count; i++) {
        AutoText path = {0};
        text_printf(&path, "%s/%zu", folder, i + 1);
        good = make_folder(path.data);
        DIR *listing = opendir(path.data);
        for (struct dirent *entry; listing && (entry = readdir(listing));) {
            if (fnmatch("run-+([0-9]).log", entry->d_name, FNM_EXTMATCH) == 0)
                unlinkat(dirfd(listing), entry->d_name, 0);
        }
        if (listing)
            closedir(listing);
    }
    return good;
}

static TrialEnd take_turn(Trials *trials, Candidate *candidate, const char *path) {
    Trial trial = {candidate->program.items, candidate->name.text, .path = path};
    Session session;
    TrialEnd end = trial_run(trials, &trial, &session);
    candidate->status = trial.status;
    candidate->output = trial.output;
    if (end != TRIAL_DONE)
        return end;
    if (!candidate->runs.count || session.trace->damaged)
        session_warn(&session);
    bool good = session_check_keys(&session);
    ARRAY_PUSH(candidate->runs, runs_take_snapshot(&session));
    ARRAY_PUSH(candidate->run_ns, trial.ns);
    return session_end(&session, good ? EXIT_DONE : EXIT_TROUBLE) == EXIT_DONE ? TRIAL_DONE
                                                                               : TRIAL_TROUBLE;
}

// Each round starts with another command, so that none always follows the same one.
static TrialEnd run_round(Trials *trials, Comparison *comparison, size_t round, size_t most,
                          const char *folder) {
    size_t count = comparison->candidates.count;
    size_t left = 0;
    for (size_t turn = 0; turn < count; turn++) {
        size_t index = (round + turn) % count;
        Candidate *candidate = &comparison->candidates.items[index];
        if (candidate->status)
            continue;
        trials->done = (double)(round * count + turn) / (double)(most * count);
        trials->caption = label_printf("round %zu of %zu at most: %.30s. Ctrl-C reports", round + 1,
                                       most, candidate->name.text);
        AutoText path = {0};
        if (folder)
            text_printf(&path, "%s/%zu/run-%zu.log", folder, index + 1, round + 1);
        TrialEnd end = take_turn(trials, candidate, path.data);
        if (end != TRIAL_DONE && (end != TRIAL_FAILED || !index))
            return end;
        left += end == TRIAL_DONE;
    }
    return left > 1 ? TRIAL_DONE : TRIAL_FAILED;
}

void rounds_run(Trials *trials, Comparison *comparison, size_t most, const char *folder) {
    double start = clock_now_ns();
    comparison->ending = !folder || prepare_folders(folder, comparison->candidates.count)
                             ? ENDED_AT_RUNS
                             : ENDED_IN_TROUBLE;
    for (size_t round = 0; comparison->ending == ENDED_AT_RUNS && round < most; round++) {
        TrialEnd end = run_round(trials, comparison, round, most, folder);
        bool clear = comparison_judge(comparison);
        double after_next = (clock_now_ns() - start) * (double)(round + 2) / (double)(round + 1);
        if (end != TRIAL_DONE)
            comparison->ending = end == TRIAL_INTERRUPTED ? ENDED_BY_SIGNAL : ENDED_IN_TROUBLE;
        else if (clear && (round + 1 >= FEWEST_ROUNDS || round + 1 == most))
            comparison->ending = ENDED_CLEAR;
        else if (round + 1 < most && after_next > (double)trials->options->time_limit * NS_PER_S)
            comparison->ending = ENDED_AT_TIME;
    }
    comparison_explain(comparison);
}

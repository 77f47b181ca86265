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
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    console_say("cannot make the folder %s: %s", path, strerror(errno));
    return false;
}

// The runs of an earlier comparison would be taken for this one's.
static bool prepare_folders(const char *folder, size_t count) {
    bool good = make_folder(folder);
    for (size_t i = 0; good && i < count; i++) {
        Text path = {0};
        text_printf(&path, "%s/%zu", folder, i + 1);
        good = make_folder(path.data);
        DIR *listing = opendir(path.data);
        for (struct dirent *entry; listing && (entry = readdir(listing));) {
            if (fnmatch("run-+([0-9]).log", entry->d_name, FNM_EXTMATCH) == 0)
                unlinkat(dirfd(listing), entry->d_name, 0);
        }
        if (listing)
            closedir(listing);
        text_free(&path);
    }
    return good;
}

static TrialEnd take_turn(Trials *trials, Contender *contender, const char *path) {
    Trial trial = {contender->program.items, contender->name.text, .path = path};
    Session session;
    TrialEnd end = trial_run(trials, &trial, &session);
    contender->status = trial.status;
    contender->output = trial.output;
    if (end != TRIAL_DONE)
        return end;
    if (!contender->runs.count || session.trace->damaged)
        session_warn(&session);
    bool good = session_check_keys(&session);
    ARRAY_PUSH(contender->runs, runs_take_profile(&session));
    ARRAY_PUSH(contender->run_ns, trial.ns);
    return session_end(&session, good ? EXIT_DONE : EXIT_TROUBLE) == EXIT_DONE ? TRIAL_DONE
                                                                               : TRIAL_TROUBLE;
}

// Each round starts with another command, so that none always follows the same one.
static TrialEnd run_round(Trials *trials, Contest *contest, size_t round, size_t most,
                          const char *folder) {
    size_t count = contest->contenders.count;
    size_t left = 0;
    for (size_t turn = 0; turn < count; turn++) {
        size_t index = (round + turn) % count;
        Contender *contender = &contest->contenders.items[index];
        if (contender->status)
            continue;
        trials->done = (double)(round * count + turn) / (double)(most * count);
        trials->caption = label_printf("round %zu of %zu at most: %.30s. Ctrl-C reports", round + 1,
                                       most, contender->name.text);
        Text path = {0};
        if (folder)
            text_printf(&path, "%s/%zu/run-%zu.log", folder, index + 1, round + 1);
        TrialEnd end = take_turn(trials, contender, path.data);
        text_free(&path);
        if (end != TRIAL_DONE && (end != TRIAL_FAILED || !index))
            return end;
        left += end == TRIAL_DONE;
    }
    return left > 1 ? TRIAL_DONE : TRIAL_FAILED;
}

void rounds_run(Trials *trials, Contest *contest, size_t most, const char *folder) {
    double start = clock_now_ns();
    contest->ending = !folder || prepare_folders(folder, contest->contenders.count)
                          ? ENDED_AT_RUNS
                          : ENDED_IN_TROUBLE;
    for (size_t round = 0; contest->ending == ENDED_AT_RUNS && round < most; round++) {
        TrialEnd end = run_round(trials, contest, round, most, folder);
        bool clear = contest_judge(contest);
        double after_next = (clock_now_ns() - start) * (double)(round + 2) / (double)(round + 1);
        if (end != TRIAL_DONE)
            contest->ending = end == TRIAL_INTERRUPTED ? ENDED_BY_SIGNAL : ENDED_IN_TROUBLE;
        else if (clear && (round + 1 >= FEWEST_ROUNDS || round + 1 == most))
            contest->ending = ENDED_CLEAR;
        else if (round + 1 < most && after_next > (double)trials->options->time_limit * NS_PER_S)
            contest->ending = ENDED_AT_TIME;
    }
    contest_explain(contest);
}

#include "cli/rounds.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/runs.h"
#include "cli/turns.h"

static const double LONGEST_TURN_NS = 20e9;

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

// Passes that a stop cuts do not count, so long ones need longer turns.
static void fit_turns(Trials *trials, Session *session, double turn_ns) {
    const Structure *structure = session_profile(session)->main;
    const Route *route = &structure->route;
    size_t cut = 0;
    FOR_EACH (was_stopped, route->was_stopped)
        cut += *was_stopped;
    if (structure->main->outline->basis != BASIS_NONE && cut > structure->main->pass_wall.count)
        trials->turn_ns = fmin(LONGEST_TURN_NS, 3 * turn_ns);
}

static TrialEnd add_run(Trials *trials, Candidate *candidate, Trial *trial, double turn_ns) {
    Session session;
    TrialEnd end = (trial->log ? trial_finish : trial_run)(trials, trial, &session);
    candidate->status = trial->status;
    candidate->output = trial->output;
    if (end != TRIAL_DONE)
        return end;
    if (!candidate->runs.count || session.trace->damaged)
        session_warn(&session);
    bool good = session_check_keys(&session);
    fit_turns(trials, &session, turn_ns);
    ARRAY_PUSH(candidate->runs, runs_take_snapshot(&session));
    ARRAY_PUSH(candidate->run_ns, trial->result.outcome.ns);
    return session_end(&session, good ? EXIT_DONE : EXIT_TROUBLE) == EXIT_DONE ? TRIAL_DONE
                                                                               : TRIAL_TROUBLE;
}

// The commands that are still in, in this round's order.
typedef struct {
    ARRAY(Trial) trials;
    ARRAY(size_t) candidates;
    ARRAY(Text) paths;
} Lineup;

static void lineup_free(Lineup *lineup) {
    FOR_EACH (path, lineup->paths)
        text_free(path);
    FREE_ALL(lineup->trials.items, lineup->candidates.items, lineup->paths.items);
}

// Each round starts with another command, so that none always follows the same one.
static Lineup line_up(const Comparison *comparison, size_t round, const char *folder) {
    Lineup lineup = {0};
    for (size_t turn = 0; turn < comparison->candidates.count; turn++) {
        size_t index = (round + turn) % comparison->candidates.count;
        const Candidate *candidate = &comparison->candidates.items[index];
        if (candidate->status)
            continue;
        Text path = {0};
        if (folder)
            text_printf(&path, "%s/%zu/run-%zu.log", folder, index + 1, round + 1);
        ARRAY_PUSH(lineup.paths, path);
        ARRAY_PUSH(lineup.candidates, index);
        ARRAY_PUSH(lineup.trials,
                   (Trial){candidate->program.items, candidate->name.text, .path = path.data});
    }
    return lineup;
}

static bool record_together(Trials *trials, Lineup *lineup) {
    size_t open = 0;
    while (open < lineup->trials.count && trial_open(&lineup->trials.items[open]))
        open++;
    if (open == lineup->trials.count && turns_record(trials, lineup->trials.items, open))
        return true;
    while (open)
        trial_abandon(&lineup->trials.items[--open]);
    return false;
}

static TrialEnd run_round(Trials *trials, Comparison *comparison, size_t round, size_t most,
                          const char *folder) {
    AUTO(lineup_free) Lineup lineup = line_up(comparison, round, folder);
    size_t count = lineup.trials.count;
    double turn_ns = trials->turn_ns;
    trials->done = (double)round / (double)most;
    trials->caption = label_printf("round %zu of %zu at most. Ctrl-C reports", round + 1, most);
    if (comparison->interleaves && !record_together(trials, &lineup))
        return TRIAL_TROUBLE;
    TrialEnd stop = TRIAL_DONE;
    size_t left = 0;
    for (size_t turn = 0; turn < count; turn++) {
        size_t index = lineup.candidates.items[turn];
        Trial *trial = &lineup.trials.items[turn];
        if (stop != TRIAL_DONE) {
            if (trial->log)
                trial_abandon(trial);
            continue;
        }
        trials->done = (double)(round * count + turn) / (double)(most * count);
        trials->caption = label_printf("round %zu of %zu at most: %.30s. Ctrl-C reports", round + 1,
                                       most, trial->name);
        TrialEnd end = add_run(trials, &comparison->candidates.items[index], trial, turn_ns);
        stop = end == TRIAL_FAILED && index ? TRIAL_DONE : end;
        left += end == TRIAL_DONE;
    }
    return stop != TRIAL_DONE || left > 1 ? stop : TRIAL_FAILED;
}

void rounds_run(Trials *trials, Comparison *comparison, size_t most, const char *folder) {
    double start = clock_now_ns();
    comparison->interleaves = trials->options->interleave;
    comparison->ending = !folder || prepare_folders(folder, comparison->candidates.count)
                             ? ENDED_AT_RUNS
                             : ENDED_IN_TROUBLE;
    // The count of runs, so that forgetting the rounds starts them again.
    for (size_t round = 0; comparison->ending == ENDED_AT_RUNS && round < most;
         round = comparison->candidates.items->runs.count) {
        TrialEnd end = run_round(trials, comparison, round, most, folder);
        bool clear = comparison_judge(comparison);
        if (comparison->interleaves && comparison->measure == MEASURE_RUN) {
            comparison_forget_rounds(comparison);
            comparison->interleaves = false;
            if (end == TRIAL_DONE) {
                console_say(
                    "these commands have no passes in common, so they are timed whole, and "
                    "without --interleave: stopping a program would hide the time that it sleeps");
                continue;
            }
        }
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

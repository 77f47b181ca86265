// Commands that take turns, each judged against the first. Runs of one round share the machine's
// mood, so the test is on the rounds' ratios.
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/diff/pool.h"

// What stands for a run's time. A comparison takes the first that most rounds of all its commands
// have.
typedef enum {
    MEASURE_PASS,
    MEASURE_LOGGED_PASS,
    MEASURE_CALL,
    MEASURE_RUN,
    MEASURE_COUNT
} Measure;

typedef enum {
    ENDED_CLEAR,
    ENDED_AT_RUNS,
    ENDED_AT_TIME,
    ENDED_BY_SIGNAL,
    ENDED_IN_TROUBLE
} Ending;

// In ns, of the first command and of this one. NAN where a measure cannot be had.
typedef struct {
    double ns[MEASURE_COUNT][SIDES];
} Round;

typedef struct {
    size_t rounds; // that were judged
    double ns;     // the geometric mean of the runs' medians
    double ratio;
    double low;
    double high;
    Verdict verdict;
    bool clear; // more runs are not needed
    double threads;
    double efficiency; // the speed-up over the growth in threads; NAN if they are the same
} Score;

typedef struct {
    Label name;            // in sentences
    Text command;          // as a shell would take it
    Text overrides;        // the user's own variables that it changes, with their values
    ARRAY(char *) program; // its own words, ending in NULL
    Snapshots runs;
    ARRAY(double) run_ns;
    ARRAY(Round) rounds;
    int status;  // of a run that failed, after which it sits out
    Text output; // that run's last lines
    Score score;

    Snapshot pool;
    Diff diff;            // against the first; it has no sides where nothing explains the measure
    bool idle_differs;    // between the passes, which no measure covers
    bool owed_to_logging; // for half or more of its change
} Candidate;

typedef struct {
    ARRAY(Candidate) candidates;
    KeyList by;
    double threshold;
    bool interleaves;
    Measure measure;
    Ending ending;
} Comparison;

static inline bool comparison_was_cut_short(const Comparison *comparison) {
    return comparison->ending == ENDED_BY_SIGNAL || comparison->ending == ENDED_IN_TROUBLE;
}

// Copies the words. The result lasts until the next is added.
Candidate *comparison_add(Comparison *comparison, Label name, const char *command,
                          char *const *program);

// Sets the scores from the rounds that all have finished. Returns whether they are all clear.
bool comparison_judge(Comparison *comparison);

// Adds the diffs, after the last round.
void comparison_explain(Comparison *comparison);

// The one that the answer is about: with the best gain, else the worst loss, else the least clear.
// NULL if none has a ratio.
const Candidate *comparison_chief(const Comparison *comparison);

// The proven gain that a normal run would have too. A later one must beat an earlier one by the
// threshold, so the simpler should come first. NULL if there is none.
const Candidate *comparison_winner(const Comparison *comparison);

void comparison_forget_rounds(Comparison *comparison);
void comparison_free(Comparison *comparison);

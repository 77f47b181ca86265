// A log's costliest ops, run alone on the real library, as they were and with one change at a time.
#pragma once

#include "analysis/usage.h"
#include "replay/changes.h"
#include "replay/replayer.h"

// Times are ns per call, and gains ns per pass.
typedef struct {
    Change change;
    const Op *op; // as the library made it; NULL if it failed, or the change makes the op needless
    double ns;
    double extra_ns; // of the reorders and separate post-ops that it needs
    double gain;     // negative only where the op cannot be left out of the change
    const char *failure;
    const char *reason; // for which its kernel declined the op as it was, or NULL
} ChangeTrial;

// Why the program's calls take what they take.
typedef enum {
    PACE_UNKNOWN, // the replay differs from the program in its kernel, CPU or threads
    PACE_KERNEL,  // they take as long alone
    PACE_COLD,    // cold weights explain most of the difference
    PACE_SLOWER,  // than either
    PACE_FASTER,
} Pace;

typedef struct {
    const Op *op;
    double calls; // per pass
    double measured;
    const Op *made; // or NULL, and `skipped` says why
    const char *skipped;
    double alone;
    double cold; // NAN unless it is the first in a pass to read some fixed weights
    Pace pace;
    ChangeTrial trials[CHANGE_COUNT];
    size_t trial_count;
} ReplayedOp;

typedef struct {
    double gain;
    size_t ran; // these two count ops
    size_t helped;
} ChangeTotal;

typedef struct {
    ARRAY(ReplayedOp) ops;
    const Profile *profile;
    LibraryFacts library;
    const Pattern *pattern;    // or NULL, and a pass is all the calls
    double logged;             // time per pass, of all ops
    double in_other_libraries; // of those that oneDNN did not run
    double replayed;           // and of those that ran here
    double surroundings;       // of that, what ops of PACE_SLOWER take beyond their time alone
    double held_up; // what samples show the calls to lose to page faults and waits for a CPU
    double faults;
    double own_time;  // of the replay's threads
    double own_waits; // the part of that without a CPU
    int threads;
    int fewer_threads; // these two are 0 where there is nothing to try
    int more_threads;
    const char *other_isa;  // the log's, if it is not the library's
    size_t other_kernels;   // ops of oneDNN that did not get the log's
    bool has_other_threads; // than the log
    bool has_other_version;
    bool has_convolutions;
    bool convolves_sequences; // as Usage has it
    bool cold_weights; // those of a pass do not fit in the caches, so the trials read them cold
    ChangeTotal changes[CHANGE_COUNT];
} Replay;

typedef struct {
    size_t top; // 0 for those that make up most of the time
    int cpus;   // that this process may use
    int cores;
    double cache_bytes;
    double limit_ns;
    bool (*progress)(size_t done, size_t count, const Op *op); // returns false to stop
} ReplayOptions;

Replay replay_new(const Profile *profile, const Usage *usage, Replayer *replayer,
                  const ReplayOptions *options);
void replay_free(Replay *replay);

// Why no library could replay it, or NULL.
const char *replay_obstacle(const Op *op);

// Those that were not skipped.
size_t replay_ops_run(const Replay *replay);

// Whether the program's times can be set beside those here.
static inline bool replay_is_comparable(const Replay *replay) {
    return !replay->other_isa && !replay->has_other_threads;
}

// The changes that gain most. Each is CHANGE_COUNT if none gains enough to tell.
typedef struct {
    Change any;
    Change exact;       // of those that keep the results
    bool stands_in;     // oneDNN did, for another library's products, in the first one's gain
    bool includes_move; // and that gain includes their move to oneDNN
    bool rests_on_log;  // a gain is against the program's time, not one that was measured here
} BestChanges;

BestChanges replay_best_changes(const Replay *replay);

// A trial that was fast here, though the log cannot tell what the program would gain from it.
typedef struct {
    const ReplayedOp *row; // NULL if all gains are known
    Change change;
    double speedup;
} UnprovenGain;

// The fastest of those that keep the results.
UnprovenGain replay_best_unproven(const Replay *replay);

const ChangeTrial *replayed_best_trial(const Replay *replay, const ReplayedOp *row);

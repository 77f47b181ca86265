// Where logged time is being lost, by measures that know no kernel's name.
#pragma once

#include "analysis/usage.h"

// What an op's time was held against. The first that it fails is the one that counts.
typedef enum {
    AGAINST_NOTHING,  // it fails none, or cannot be judged
    AGAINST_TWIN,     // the same problem, with another kernel, layout, type or attributes
    AGAINST_PEERS,    // the log's other ops of its class
    AGAINST_HARDWARE, // what even a slow device of the log's header can do
} Yardstick;

// Times are of one call.
typedef struct {
    uint64_t calls; // that count: all but those of set-up
    double usual;
    double nominal; // of a good kernel on a modest device; NAN without a formula
    Yardstick against;
    double expected; // by that yardstick
    const Op *twin;
} OpLoss;

typedef struct {
    OpLoss *ops;   // by id
    double judged; // the share of the logged time in ops with a formula or a twin; NAN without any
} Losses;

Losses losses_new(const Profile *profile, const Usage *usage);
void losses_free(Losses *losses);

static inline Tally loss_tally(const OpLoss *loss) {
    return loss->against ? (Tally){loss->calls,
                                   (int64_t)((loss->usual - loss->expected) * (double)loss->calls)}
                         : (Tally){0};
}

// A lone call can have paid for starting threads or the library.
static inline bool loss_may_be_warm_up(const OpLoss *loss) {
    return loss->calls == 1 && loss->usual < 100 * NS_PER_MS;
}

// How many times the expected time a call must take. doctor quotes these.
#define TIMES_TWIN 2
#define TIMES_PEERS 5
#define TIMES_HARDWARE 8

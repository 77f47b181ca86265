#include "analysis/compare/contest.h"

#include <sys/param.h>

#include "base/stats.h"
#include "parse/sizes.h"

// The chance that any interval of a contest is wrong, at any time.
static const double RISK = 0.05;

Contender *contest_add(Contest *contest, Label name, const char *command, char *const *program) {
    Contender contender = {.name = name};
    text_append_printable(&contender.command, slice_of(command));
    for (; *program; program++)
        ARRAY_PUSH(contender.program, alloc_checked(strdup(*program)));
    ARRAY_PUSH(contender.program, NULL);
    ARRAY_PUSH(contest->contenders, contender);
    return &contest->contenders.items[contest->contenders.count - 1];
}

// A few calls, such as those of an import, say nothing of the program.
static Measure measure_of(const Diff *diff) {
    const size_t *samples = diff_whole(diff)->samples;
    size_t fewer = MIN(samples[BEFORE], samples[AFTER]);
    if (diff->per_pass && fewer)
        return diff_has_wall(diff) ? MEASURE_PASS : MEASURE_LOGGED_PASS;
    return diff_has_wall(diff) && fewer == SERIES_LENGTH ? MEASURE_CALL : MEASURE_RUN;
}

static Round compare_round(const Contest *contest, const Contender *own, size_t index) {
    const Contender *sides[SIDES] = {contest->contenders.items, own};
    Diff diff = diff_new(&sides[BEFORE]->runs.items[index], &own->runs.items[index], &contest->by,
                         contest->threshold);
    const Change *whole = diff_whole(&diff);
    Round round;
    for (int side = BEFORE; side < SIDES; side++) {
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            round.ns[measure][side] = NAN;
        round.ns[measure_of(&diff)][side] =
            ratio(change_median(whole, side), diff.per_pass ? 1 : whole->matched_calls);
        round.ns[MEASURE_RUN][side] = sides[side]->run_ns.items[index];
    }
    diff_free(&diff);
    return round;
}

static bool round_has(const Round *round, Measure measure) {
    return round->ns[measure][BEFORE] > 0 && round->ns[measure][AFTER] > 0;
}

static bool all_mostly_have(const Contest *contest, Measure measure) {
    for (size_t i = 1; i < contest->contenders.count; i++) {
        const Contender *contender = &contest->contenders.items[i];
        size_t having = 0;
        for (size_t round = 0; round < contender->rounds.count; round++)
            having += round_has(&contender->rounds.items[round], measure);
        if (2 * having <= contender->rounds.count && contender->rounds.count)
            return false;
    }
    return true;
}

static double threads_of(const Contender *contender) {
    const char *threads =
        contender->runs.count ? contender->runs.items[0].headers[HEADER_THREADS] : NULL;
    return threads ? leading_number(slice_of(threads), NAN) : NAN;
}

// The first's time is that beside `contender`.
static Standing standing_of(const Contest *contest, const Contender *contender, double *first_ns) {
    ARRAY(double) logs = {0};
    double first = 0;
    for (size_t i = 0; i < contender->rounds.count; i++) {
        const double *ns = contender->rounds.items[i].ns[contest->measure];
        if (!round_has(&contender->rounds.items[i], contest->measure))
            continue;
        ARRAY_PUSH(logs, log(ns[AFTER] / ns[BEFORE]));
        first += log(ns[BEFORE]);
    }
    Interval interval = stats_running_interval(
        logs.items, logs.count, RISK / (double)MAX(1, contest->contenders.count - 1));
    bool bounded = isfinite(interval.margin);
    *first_ns = exp(ratio(first, (double)logs.count));
    Standing standing = {logs.count,
                         *first_ns * exp(interval.mean),
                         exp(interval.mean),
                         bounded ? exp(interval.mean - interval.margin) : NAN,
                         bounded ? exp(interval.mean + interval.margin) : NAN,
                         .threads = threads_of(contender)};
    free(logs.items);
    double threshold = contest->threshold;
    standing.verdict = !bounded                                               ? VERDICT_TOO_FEW
                       : standing.high < 1 && standing.ratio <= 1 - threshold ? VERDICT_FASTER
                       : standing.low > 1 && standing.ratio >= 1 + threshold  ? VERDICT_SLOWER
                                                                              : VERDICT_SAME;
    standing.clear = standing.verdict > VERDICT_SAME ||
                     (standing.low >= 1 - threshold && standing.high <= 1 + threshold);
    double growth = standing.threads / threads_of(contest->contenders.items);
    standing.efficiency = growth > 1 ? 1 / (standing.ratio * growth) : NAN;
    return standing;
}

static size_t finished_rounds(const Contest *contest) {
    size_t rounds = contest->contenders.items[0].runs.count;
    for (size_t i = 1; i < contest->contenders.count; i++) {
        const Contender *contender = &contest->contenders.items[i];
        rounds = contender->status || !contender->runs.count ? rounds
                                                             : MIN(rounds, contender->runs.count);
    }
    return rounds;
}

bool contest_judge(Contest *contest) {
    Contender *first = contest->contenders.items;
    Contender *end = first + contest->contenders.count;
    size_t rounds = finished_rounds(contest);
    for (Contender *contender = first + 1; contender < end; contender++) {
        while (contender->rounds.count < MIN(rounds, contender->runs.count)) {
            Round round = compare_round(contest, contender, contender->rounds.count);
            ARRAY_PUSH(contender->rounds, round);
        }
    }
    for (contest->measure = 0; !all_mostly_have(contest, contest->measure);)
        contest->measure++;
    first->standing =
        (Standing){rounds, NAN, 1, 1, 1, VERDICT_TOO_FEW, true, threads_of(first), NAN};
    bool clear = true;
    size_t longest = 0;
    for (Contender *contender = first + 1; contender < end; contender++) {
        double first_ns = NAN;
        contender->standing = standing_of(contest, contender, &first_ns);
        first->standing.ns = contender->standing.rounds > longest ? first_ns : first->standing.ns;
        longest = MAX(longest, contender->standing.rounds);
        clear &= contender->standing.clear || contender->status;
    }
    return clear;
}

void contest_explain(Contest *contest) {
    Contender *first = contest->contenders.items;
    for (Contender *contender = first; contender < first + contest->contenders.count; contender++) {
        if (contest->measure == MEASURE_RUN || !first->runs.count || !contender->runs.count)
            continue;
        contender->pool = profile_pool(&contender->runs, contender->name.text);
        if (contender == first)
            continue;
        Diff *diff = &contender->diff;
        *diff = diff_new(&first->pool, &contender->pool, &contest->by, contest->threshold);
        double logging =
            contender->pool.by_class[WALL_LOGGING] - first->pool.by_class[WALL_LOGGING];
        contender->owed_to_logging = diff->classes.count &&
                                     contender->standing.verdict > VERDICT_SAME &&
                                     logging / (contender->standing.ns - first->standing.ns) >= 0.5;
    }
}

static bool matters_more(const Standing *a, const Standing *b) {
    static const int ranks[] = {
        [VERDICT_TOO_FEW] = 1, [VERDICT_SAME] = 1, [VERDICT_SLOWER] = 2, [VERDICT_FASTER] = 3};
    if (ranks[a->verdict] != ranks[b->verdict])
        return ranks[a->verdict] > ranks[b->verdict];
    return a->clear != b->clear ? b->clear : fabs(log(a->ratio)) > fabs(log(b->ratio));
}

const Contender *contest_chief(const Contest *contest) {
    const Contender *chief = NULL;
    for (size_t i = 1; i < contest->contenders.count; i++) {
        const Contender *contender = &contest->contenders.items[i];
        if (contender->standing.rounds &&
            (!chief || matters_more(&contender->standing, &chief->standing)))
            chief = contender;
    }
    return chief;
}

const Contender *contest_winner(const Contest *contest) {
    const Contender *winner = NULL;
    for (size_t i = 1; i < contest->contenders.count; i++) {
        const Contender *contender = &contest->contenders.items[i];
        if (contender->standing.verdict == VERDICT_FASTER && !contender->owed_to_logging &&
            !contender->status &&
            (!winner ||
             contender->standing.ratio <= winner->standing.ratio * (1 - contest->threshold)))
            winner = contender;
    }
    return winner;
}

void contest_free(Contest *contest) {
    for (size_t i = 0; i < contest->contenders.count; i++) {
        Contender *contender = &contest->contenders.items[i];
        for (size_t word = 0; word < contender->program.count; word++)
            free(contender->program.items[word]);
        free(contender->program.items);
        free(contender->run_ns.items);
        free(contender->rounds.items);
        text_free(&contender->command);
        text_free(&contender->output);
        diff_free(&contender->diff);
        profile_free(&contender->pool);
        profiles_free(&contender->runs);
    }
    free(contest->contenders.items);
}

#include "analysis/compare/comparison.h"

#include <sys/param.h>

#include "parse/sizes.h"

// The chance that any interval of a comparison is wrong, at any time.
static const double RISK = 0.05;

Candidate *comparison_add(Comparison *comparison, Label name, const char *command,
                          char *const *program) {
    Candidate candidate = {.name = name};
    text_append_printable(&candidate.command, slice_of(command));
    for (; *program; program++)
        ARRAY_PUSH(candidate.program, alloc_checked(strdup(*program)));
    ARRAY_PUSH(candidate.program, NULL);
    ARRAY_PUSH(comparison->candidates, candidate);
    return &comparison->candidates.items[comparison->candidates.count - 1];
}

// A few calls, such as those of an import, say nothing of the program.
static Measure measure_of(const Diff *diff) {
    const size_t *samples = diff_whole(diff)->samples;
    size_t fewer = MIN(samples[BEFORE], samples[AFTER]);
    if (diff->per_pass && fewer)
        return diff_has_wall(diff) ? MEASURE_PASS : MEASURE_LOGGED_PASS;
    return diff_has_wall(diff) && fewer == SERIES_LENGTH ? MEASURE_CALL : MEASURE_RUN;
}

static Round compare_round(const Comparison *comparison, const Candidate *own, size_t index) {
    const Candidate *sides[SIDES] = {comparison->candidates.items, own};
    AUTO(diff_free)
    Diff diff = diff_new(&sides[BEFORE]->runs.items[index], &own->runs.items[index],
                         &comparison->by, comparison->threshold);
    const Change *whole = diff_whole(&diff);
    Round round;
    for (int side = BEFORE; side < SIDES; side++) {
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            round.ns[measure][side] = NAN;
        round.ns[measure_of(&diff)][side] =
            ratio(change_median(whole, side), diff.per_pass ? 1 : whole->matched_calls);
        round.ns[MEASURE_RUN][side] = sides[side]->run_ns.items[index];
    }
    return round;
}

static bool round_has(const Round *round, Measure measure) {
    return round->ns[measure][BEFORE] > 0 && round->ns[measure][AFTER] > 0;
}

static bool all_mostly_have(const Comparison *comparison, Measure measure) {
    FOR_EACH (candidate, comparison->candidates) {
        size_t having = 0;
        FOR_EACH (round, candidate->rounds)
            having += round_has(round, measure);
        if (2 * having <= candidate->rounds.count && candidate->rounds.count)
            return false;
    }
    return true;
}

static double threads_of(const Candidate *candidate) {
    const char *threads =
        candidate->runs.count ? candidate->runs.items[0].headers[HEADER_THREADS] : NULL;
    return threads ? leading_number(slice_of(threads), NAN) : NAN;
}

// The first's time is that beside `candidate`.
static Score score_of(const Comparison *comparison, const Candidate *candidate, double *first_ns) {
    ARRAY(double) logs = {0};
    double first = 0;
    FOR_EACH (round, candidate->rounds) {
        const double *ns = round->ns[comparison->measure];
        if (!round_has(round, comparison->measure))
            continue;
        ARRAY_PUSH(logs, log(ns[AFTER] / ns[BEFORE]));
        first += log(ns[BEFORE]);
    }
    Interval interval = stats_running_interval(
        logs.items, logs.count, RISK / (double)MAX(1, comparison->candidates.count - 1));
    bool bounded = isfinite(interval.margin);
    *first_ns = exp(ratio(first, (double)logs.count));
    Score score = {logs.count,
                   *first_ns * exp(interval.mean),
                   exp(interval.mean),
                   bounded ? exp(interval.mean - interval.margin) : NAN,
                   bounded ? exp(interval.mean + interval.margin) : NAN,
                   .threads = threads_of(candidate)};
    free(logs.items);
    double threshold = comparison->threshold;
    score.verdict = !bounded                                         ? VERDICT_TOO_FEW
                    : score.high < 1 && score.ratio <= 1 - threshold ? VERDICT_FASTER
                    : score.low > 1 && score.ratio >= 1 + threshold  ? VERDICT_SLOWER
                                                                     : VERDICT_SAME;
    score.clear = verdict_is_change(score.verdict) ||
                  (score.low >= 1 - threshold && score.high <= 1 + threshold);
    double growth = score.threads / threads_of(comparison->candidates.items);
    score.efficiency = growth > 1 ? 1 / (score.ratio * growth) : NAN;
    return score;
}

static size_t finished_rounds(const Comparison *comparison) {
    size_t rounds = comparison->candidates.items[0].runs.count;
    FOR_EACH (candidate, comparison->candidates) {
        if (!candidate->status && candidate->runs.count)
            rounds = MIN(rounds, candidate->runs.count);
    }
    return rounds;
}

bool comparison_judge(Comparison *comparison) {
    Candidate *first = comparison->candidates.items;
    Candidate *end = first + comparison->candidates.count;
    size_t rounds = finished_rounds(comparison);
    for (Candidate *candidate = first + 1; candidate < end; candidate++) {
        while (candidate->rounds.count < MIN(rounds, candidate->runs.count)) {
            Round round = compare_round(comparison, candidate, candidate->rounds.count);
            ARRAY_PUSH(candidate->rounds, round);
        }
    }
    for (comparison->measure = 0; !all_mostly_have(comparison, comparison->measure);)
        comparison->measure++;
    first->score = (Score){rounds, NAN, 1, 1, 1, VERDICT_TOO_FEW, true, threads_of(first), NAN};
    bool clear = true;
    size_t longest = 0;
    for (Candidate *candidate = first + 1; candidate < end; candidate++) {
        double first_ns = NAN;
        candidate->score = score_of(comparison, candidate, &first_ns);
        first->score.ns = candidate->score.rounds > longest ? first_ns : first->score.ns;
        longest = MAX(longest, candidate->score.rounds);
        clear &= candidate->score.clear || candidate->status;
    }
    return clear;
}

void comparison_forget_rounds(Comparison *comparison) {
    FOR_EACH (candidate, comparison->candidates) {
        snapshots_free(&candidate->runs);
        candidate->runs = (Snapshots){0};
        candidate->run_ns.count = candidate->rounds.count = 0;
    }
    comparison_judge(comparison);
}

void comparison_explain(Comparison *comparison) {
    Candidate *first = comparison->candidates.items;
    FOR_EACH (candidate, comparison->candidates) {
        if (comparison->measure == MEASURE_RUN || !first->runs.count || !candidate->runs.count)
            continue;
        candidate->pool = snapshot_pool(&candidate->runs, candidate->name.text);
        if (candidate == first)
            continue;
        Diff *diff = &candidate->diff;
        *diff = diff_new(&first->pool, &candidate->pool, &comparison->by, comparison->threshold);
        double logging =
            candidate->pool.by_class[WALL_LOGGING] - first->pool.by_class[WALL_LOGGING];
        candidate->idle_differs = diff_idle_differs(diff);
        candidate->owed_to_logging = diff->classes.count &&
                                     verdict_is_change(candidate->score.verdict) &&
                                     logging / (candidate->score.ns - first->score.ns) >= 0.5;
    }
}

static bool matters_more(const Score *a, const Score *b) {
    static const int ranks[] = {
        [VERDICT_TOO_FEW] = 1, [VERDICT_SAME] = 1, [VERDICT_SLOWER] = 2, [VERDICT_FASTER] = 3};
    if (ranks[a->verdict] != ranks[b->verdict])
        return ranks[a->verdict] > ranks[b->verdict];
    return a->clear != b->clear ? b->clear : fabs(log(a->ratio)) > fabs(log(b->ratio));
}

const Candidate *comparison_chief(const Comparison *comparison) {
    const Candidate *chief = NULL;
    for (size_t i = 1; i < comparison->candidates.count; i++) {
        const Candidate *candidate = &comparison->candidates.items[i];
        if (candidate->score.rounds && (!chief || matters_more(&candidate->score, &chief->score)))
            chief = candidate;
    }
    return chief;
}

const Candidate *comparison_winner(const Comparison *comparison) {
    const Candidate *winner = NULL;
    FOR_EACH (candidate, comparison->candidates) {
        if (candidate->score.verdict == VERDICT_FASTER && !candidate->owed_to_logging &&
            !candidate->status &&
            (!winner ||
             candidate->score.ratio <= winner->score.ratio * (1 - comparison->threshold)))
            winner = candidate;
    }
    return winner;
}

void comparison_free(Comparison *comparison) {
    FOR_EACH (candidate, comparison->candidates) {
        FOR_EACH (word, candidate->program)
            free(*word);
        FREE_ALL(candidate->program.items, candidate->run_ns.items, candidate->rounds.items);
        text_free(&candidate->command);
        text_free(&candidate->output);
        text_free(&candidate->overrides);
        diff_free(&candidate->diff);
        snapshot_free(&candidate->pool);
        snapshots_free(&candidate->runs);
    }
    free(comparison->candidates.items);
}

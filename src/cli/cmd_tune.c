#include "cli/commands.h"
#include "cli/invocation.h"
#include "cli/rounds.h"
#include "report/tune.h"

enum { SCREENING_ROUNDS = 3, FINALISTS = 3 };

typedef struct {
    const Options *options;
    Trials trials;
    ARRAY(Choice) choices; // as the screening's candidates after the first
    Tuning tuning;
} Tuner;

// Returns false if it would change nothing.
static bool enter(const Tuner *tuner, Comparison *comparison, const char *name,
                  const Choice *choices, size_t count) {
    Invocation invocation = invocation_new(tuner->options->operands.items, choices, count);
    bool differs = !count || invocation.assignments.count;
    if (differs)
        comparison_add(comparison, label_printf("%s", name), invocation.line.data,
                       invocation.words.items);
    invocation_free(&invocation);
    return differs;
}

static void choose_settings(Tuner *tuner, Session *session) {
    Diagnosis diagnosis = session_diagnose(session, NULL);
    Symptoms symptoms = {session->trace, &diagnosis, session_sampled_wall(session),
                         tuner->options->threshold};
    enter(tuner, &tuner->tuning.screening, "as it is", NULL, 0);
    for (const TuneSetting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        Choice choice = {.setting = setting};
        bool suits = setting_suits(&choice, &symptoms);
        bool allowed = !setting->inexact || tuner->options->inexact;
        tuner->tuning.withheld += suits && !allowed;
        if (suits && allowed && enter(tuner, &tuner->tuning.screening, setting->name, &choice, 1))
            ARRAY_PUSH(tuner->choices, choice);
    }
    diagnosis_free(&diagnosis);
}

// Creations are logged in this run only, since they show how the caches do.
static TrialEnd symptoms(Tuner *tuner) {
    ARRAY(char *) words = {0};
    ARRAY_PUSH(words, "env");
    if (!getenv("ONEDNN_VERBOSE") && !getenv("DNNL_VERBOSE")) {
        ARRAY_PUSH(words, "ONEDNN_VERBOSE=2");
        ARRAY_PUSH(words, "DNNL_VERBOSE=2");
    }
    for (size_t i = 0; i <= tuner->options->operands.count; i++)
        ARRAY_PUSH(words, tuner->options->operands.items[i]);
    Trial trial = {words.items, .name = "the program"};
    Session session;
    tuner->trials.caption = (Label){"a first run, to see what to try"};
    TrialEnd end = trial_run(&tuner->trials, &trial, &session);
    if (end == TRIAL_DONE) {
        choose_settings(tuner, &session);
        end = session_end(&session, EXIT_DONE) == EXIT_DONE ? end : TRIAL_TROUBLE;
    }
    size_t screening = tuner->choices.count ? (tuner->choices.count + 1) * SCREENING_ROUNDS : 0;
    size_t confirming = (tuner->choices.count > 1 ? FINALISTS : 2) * tuner->options->runs;
    if (end == TRIAL_DONE && screening)
        console_say("trying %s in %zu runs, about %s; confirming a gain takes up to %zu more",
                    COUNTED(tuner->choices.count, "setting"), screening,
                    DURATION((double)screening * trial.ns), confirming);
    text_free(&trial.output);
    free(words.items);
    return end;
}

// Screening needs no proof: the best of each group goes on if it seems to gain.
static void enter_finalists(Tuner *tuner) {
    const Candidate *tried = tuner->tuning.screening.candidates.items + 1;
    Choice winners[GROUP_COUNT];
    size_t count = 0;
    size_t best = 0;
    for (size_t i = 0; i < tuner->choices.count; i++) {
        bool wins = !tried[i].status && tried[i].score.ratio <= 1 - tuner->options->threshold;
        for (size_t rival = 0; rival < tuner->choices.count; rival++) {
            double lead = tried[i].score.ratio - tried[rival].score.ratio;
            wins &= tuner->choices.items[rival].setting->group !=
                        tuner->choices.items[i].setting->group ||
                    tried[rival].status || !(lead > 0 || (lead == 0 && rival < i));
        }
        if (!wins)
            continue;
        best = !count || tried[i].score.ratio < tried[best].score.ratio ? i : best;
        winners[count++] = tuner->choices.items[i];
    }
    Comparison *confirmation = &tuner->tuning.confirmation;
    if (count) {
        enter(tuner, confirmation, "as it is", NULL, 0);
        enter(tuner, confirmation, tried[best].name.text, &tuner->choices.items[best], 1);
    }
    if (count > 1)
        enter(tuner, confirmation, FORMATTED("the %zu winners together", count), winners, count);
}

static int tune(Tuner *tuner, Page *page) {
    Tuning *tuning = &tuner->tuning;
    size_t settings = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings += !SETTINGS[i].inexact || tuner->options->inexact;
    console_say(
        "%zu runs at most: 1 to choose settings, %d of each, and up to %zu to confirm a gain",
        1 + (settings + 1) * SCREENING_ROUNDS + FINALISTS * tuner->options->runs, SCREENING_ROUNDS,
        FINALISTS * tuner->options->runs);
    TrialEnd end = symptoms(tuner);
    if (end != TRIAL_DONE)
        return end == TRIAL_INTERRUPTED ? EXIT_NOTHING : EXIT_TROUBLE;
    if (tuner->choices.count)
        rounds_run(&tuner->trials, &tuning->screening, SCREENING_ROUNDS, NULL);
    if (!comparison_was_cut_short(&tuning->screening))
        enter_finalists(tuner);
    if (tuning->confirmation.candidates.count)
        rounds_run(&tuner->trials, &tuning->confirmation, tuner->options->runs, NULL);
    tune_print(page, tuning);
    const Comparison *last =
        tuning->confirmation.candidates.count ? &tuning->confirmation : &tuning->screening;
    return last->ending == ENDED_IN_TROUBLE ? EXIT_TROUBLE : EXIT_DONE;
}

int command_tune(const Options *options, Page *page) {
    if (!options->operands.count)
        return TROUBLE("tune needs a command: dnnlens tune -- python model.py");
    Comparison comparison = {.threshold = options->threshold};
    Tuner tuner = {options, .tuning = {comparison, comparison, 0}};
    int status = trials_begin(&tuner.trials, options) ? tune(&tuner, page) : EXIT_TROUBLE;
    free(tuner.choices.items);
    comparison_free(&tuner.tuning.screening);
    comparison_free(&tuner.tuning.confirmation);
    return status;
}

#include "cli/commands.h"
#include "cli/invocation.h"
#include "cli/rounds.h"
#include "report/compare.h"

enum { SCREENING_ROUNDS = 3, FINALISTS = 3, PASSES_PER_TURN = 4 };

typedef struct {
    const Options *options;
    Trials trials;
    ARRAY(Choice) choices; // as the screening's candidates after the first
    Tuning tuning;
} Tuner;

// Turns take out so much noise that one run of each will do.
static size_t screening_rounds(const Tuner *tuner) {
    return tuner->options->interleave ? 1 : SCREENING_ROUNDS;
}

static void choose_settings(Tuner *tuner, Session *session) {
    AUTO(diagnosis_free) Diagnosis diagnosis = session_diagnose(session, NULL);
    Symptoms symptoms = {session->trace, session_profile(session)->main, &diagnosis,
                         session_sampled_wall(session), tuner->options->threshold};
    char *const *program = tuner->options->operands.items;
    invocation_enter(&tuner->tuning.screening, "as it is", program, NULL, 0);
    for (const TuneSetting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        Choice choice = {.setting = setting,
                         .is_for_tensorflow = diagnosis.contents.framework == FRAMEWORK_TENSORFLOW};
        bool suits = setting_suits(&choice, &symptoms);
        bool allowed = !setting->inexact || tuner->options->inexact;
        tuner->tuning.withheld += suits && !allowed;
        if (suits && allowed &&
            invocation_enter(&tuner->tuning.screening, setting->name, program, &choice, 1))
            ARRAY_PUSH(tuner->choices, choice);
    }
}

// Creations are logged in this run only, since they show how the caches do.
static TrialEnd symptoms(Tuner *tuner) {
    AUTO_FREE ARRAY(char *) words = {0};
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
        double pass = or_zero(session_profile(&session)->main->main->figures.median);
        tuner->trials.turn_ns = fmax(tuner->trials.turn_ns, PASSES_PER_TURN * pass);
        end = session_end(&session, EXIT_DONE) == EXIT_DONE ? end : TRIAL_TROUBLE;
    }
    size_t screening =
        tuner->choices.count ? (tuner->choices.count + 1) * screening_rounds(tuner) : 0;
    size_t confirming = (tuner->choices.count > 1 ? FINALISTS : 2) * tuner->options->runs;
    if (end == TRIAL_DONE && screening)
        console_say("trying %s in %zu runs, about %s; confirming a gain takes up to %zu more",
                    COUNTED(tuner->choices.count, "setting"), screening,
                    DURATION((double)screening * trial.result.outcome.ns), confirming);
    text_free(&trial.output);
    return end;
}

static bool wins_its_group(const Tuner *tuner, const Candidate *tried, size_t index) {
    const Choice *choices = tuner->choices.items;
    for (size_t rival = 0; rival < tuner->choices.count; rival++) {
        double lead = tried[index].score.ratio - tried[rival].score.ratio;
        if (string_is(choices[rival].setting->group, choices[index].setting->group) &&
            !tried[rival].status && (lead > 0 || (lead == 0 && rival < index)))
            return false;
    }
    return !tried[index].status && tried[index].score.ratio <= 1 - tuner->options->threshold;
}

// Screening needs no proof: the best of each group goes on if it seems to gain.
static void enter_finalists(Tuner *tuner) {
    const Candidate *tried = tuner->tuning.screening.candidates.items + 1;
    AUTO_FREE ARRAY(Choice) winners = {0};
    size_t best = 0;
    for (size_t i = 0; i < tuner->choices.count; i++) {
        if (!wins_its_group(tuner, tried, i))
            continue;
        best = !winners.count || tried[i].score.ratio < tried[best].score.ratio ? i : best;
        ARRAY_PUSH(winners, tuner->choices.items[i]);
    }
    Comparison *finals = &tuner->tuning.confirmation;
    char *const *program = tuner->options->operands.items;
    if (winners.count) {
        invocation_enter(finals, "as it is", program, NULL, 0);
        invocation_enter(finals, tried[best].name.text, program, &tuner->choices.items[best], 1);
    }
    if (winners.count > 1)
        invocation_enter(finals, FORMATTED("the %zu winners together", winners.count), program,
                         winners.items, winners.count);
}

static int tune(Tuner *tuner, Page *page) {
    Tuning *tuning = &tuner->tuning;
    size_t settings = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings += !SETTINGS[i].inexact || tuner->options->inexact;
    console_say(
        "%zu runs at most: 1 to choose settings, %zu of each, and up to %zu to confirm a gain",
        1 + (settings + 1) * screening_rounds(tuner) + FINALISTS * tuner->options->runs,
        screening_rounds(tuner), FINALISTS * tuner->options->runs);
    TrialEnd end = symptoms(tuner);
    if (end != TRIAL_DONE)
        return end == TRIAL_INTERRUPTED ? EXIT_NOTHING : EXIT_TROUBLE;
    if (tuner->choices.count)
        rounds_run(&tuner->trials, &tuning->screening, screening_rounds(tuner), NULL);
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

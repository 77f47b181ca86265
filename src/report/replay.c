#include "report/replay.h"

#include <sys/param.h>

#include "base/stats.h"
#include "report/overview.h"
#include "report/predict.h"

enum { OPS_SHOWN = 12, OPS_WITH_TRIALS = 3 };

static const double NOTABLE = 0.1;
static const double WORTH_A_TRY = 1.25;

static const struct {
    const char *name;
    const char *advice; // after "is to"
    const char *in_pytorch;
} CHANGES[CHANGE_COUNT] = {
    [CHANGE_LIBRARY] = {"oneDNN's matmul", "run the products in oneDNN",
                        "torch.utils.mkldnn.to_mkldnn(model)"},
    [CHANGE_KERNEL] = {"the kernel here", "use the kernels that this oneDNN chooses", NULL},
    [CHANGE_FREE_LAYOUTS] = {"layouts left to the library", "leave the layouts to the library",
                             NULL},
    [CHANGE_CHANNELS_LAST] = {"channels last", "keep all images in the channels-last layout",
                              "model.to(memory_format=torch.channels_last)"},
    [CHANGE_PACKED_WEIGHTS] = {"weights packed once",
                               "pack the weights once, in the library's layout",
                               "torch.compile(model) with TORCHINDUCTOR_FREEZING=1"},
    [CHANGE_NO_POST_OPS] = {"no post-ops", "run the post-ops by themselves", NULL},
    [CHANGE_BF16] = {"bf16", "multiply in bf16",
                     "model.bfloat16(); autocast can convert the weights again in every pass"},
    [CHANGE_INT8] = {"int8", "quantize the products to int8", NULL},
};

static const struct {
    const char *name;
    const char *meaning;
} PACES[] = {
    [PACE_UNKNOWN] = {NULL, "the program ran it in another library or kernel than the replay did"},
    [PACE_KERNEL] = {"kernel", "it takes as long alone, so the time is the kernel's own"},
    [PACE_COLD] = {"cold weights", "it is faster alone, but not when its weights come from memory"},
    [PACE_SLOWER] = {"surroundings", "it is faster alone, so look for other load, inputs that are "
                                     "not in a cache, page faults, or a slower CPU"},
    [PACE_FASTER] = {"slower here",
                     "the program was faster, so its CPU is faster or this machine is busy"},
};

static Label change_label(const Replay *replay, Change change) {
    return CHANGES[change].name ? label_printf("%s", CHANGES[change].name)
                                : count_label(change == CHANGE_FEWER_THREADS ? replay->fewer_threads
                                                                             : replay->more_threads,
                                              "thread");
}

#define OPS(COLUMN)                                                                                \
    COLUMN(kind, "KIND", TEXT, ALWAYS, one->op->kind)                                              \
    COLUMN(alg, "", TEXT, HIDDEN, one->op->alg)                                                    \
    COLUMN(shape, "SHAPE", TEXT, ALWAYS, one->op->shape)                                           \
    COLUMN(dtype, "", TEXT, HIDDEN, one->op->tensors->types)                                       \
    COLUMN(layout, "", TEXT, HIDDEN, one->op->tensors->layouts)                                    \
    COLUMN(impl, "", TEXT, HIDDEN, one->op->impl)                                                  \
    COLUMN(replay_impl, "KERNEL HERE", TEXT, 2, one->made ? one->made->impl : NULL)                \
    COLUMN(calls, "CALLS", NUMBER, 1, one->calls)                                                  \
    COLUMN(measured_ms, "IN PROGRAM", MS, ALWAYS, one->measured)                                   \
    COLUMN(replay_ms, "ALONE", MS, ALWAYS, one->alone)                                             \
    COLUMN(cold_ms, "COLD", MS, 6, one->cold)                                                      \
    COLUMN(cause, "CAUSE", TEXT, 7, PACES[one->pace].name)                                         \
    COLUMN(best_change, "BEST CHANGE", LABEL, 5,                                                   \
           best ? change_label(replay, best->change) : (Label){""})                                \
    COLUMN(skipped, "", TEXT, HIDDEN, one->skipped)

static void fill_op(const void *context, size_t index, Row *row) {
    const Replay *replay = context;
    const ReplayedOp *one = &replay->ops.items[index];
    const ChangeTrial *best = replayed_best_trial(replay, one);
    OPS(FILL_COLUMN)
    TypeFamily type = one->op->tensors->src->family;
    row_show(row, true, "kind",
             type == TYPE_F32 || type == TYPE_OTHER
                 ? op_name(one->op)
                 : label_printf("%s %s", op_name(one->op).text, one->op->tensors->src->type));
    row_show(row, true, "shape", op_short_shape(one->op));
    row_blank(row, isnan(one->cold), "cold_ms");
    row_show(row, one->pace == PACE_UNKNOWN, "cause", (Label){"cannot tell"});
    row_show(row, one->skipped, "cause", (Label){"skipped"});
}

#define TRIALS(COLUMN)                                                                             \
    COLUMN(change, "CHANGE", LABEL, ALWAYS, change_label(listing->replay, trial->change))          \
    COLUMN(impl, "KERNEL", TEXT, ALWAYS, trial->op ? trial->op->impl : NULL)                       \
    COLUMN(ms, "ms", MS, ALWAYS, trial->ns)                                                        \
    COLUMN(extra_ms, "EXTRA ms", MS, 7, trial->failure ? NAN : trial->extra_ns)                    \
    COLUMN(gain_ms, "GAIN ms", MS, 8, trial->gain)                                                 \
    COLUMN(skipped, "", TEXT, HIDDEN, trial->failure)                                              \
    COLUMN(declined, "", TEXT, HIDDEN, trial->reason)

typedef struct {
    const Replay *replay;
    const ReplayedOp *op;
} TrialListing;

static void fill_trial(const void *context, size_t index, Row *row) {
    const TrialListing *listing = context;
    const ChangeTrial *trial = &listing->op->trials[index];
    TRIALS(FILL_COLUMN)
    row_show(row, !trial->op || trial->failure, "impl",
             trial->failure ? label_printf("%s", strstr(trial->failure, "on this CPU")
                                                     ? "(no fast kernel here)"
                                                     : "(failed)")
                            : (Label){"(the op is not needed)"});
    row_blank(row, trial->extra_ns == 0 || trial->failure, "extra_ms");
}

static Table trials_table(const TrialListing *listing) {
    return TABLE(TRIALS, listing->op->trial_count, fill_trial, listing);
}

// As a verbose line has it.
static void describe_op(const Op *op, Text *text) {
    if (!op)
        return;
    text_printf(text, "%s,%s,%s,%s,", op->engine, op->kind, op->impl, op->prop);
    for (const Tensor *tensor = op->tensors->all; tensor < op->tensors->all + op->tensors->count;
         tensor++)
        text_printf(text, "%s%s:%s:%s:%s:%s:%s:%s", tensor == op->tensors->all ? "" : " ",
                    tensor->name, tensor->type, tensor->properties,
                    *tensor->tag ? "blocked" : "undef", tensor->tag, tensor->strides,
                    tensor->flags);
    text_printf(text, ",%s,%s,%s", op->attrs, op->aux, op->shape);
}

static void add_trials(const void *context, size_t index, cJSON *object) {
    const Replay *replay = context;
    JSON_DESCRIBE(object, "replay_descriptor", describe_op, replay->ops.items[index].made);
    json_add_table(object, "trials",
                   trials_table(&(TrialListing){replay, &replay->ops.items[index]}));
}

#define TOTALS(COLUMN)                                                                             \
    COLUMN(change, "CHANGE", LABEL, ALWAYS, change_label(replay, change))                          \
    COLUMN(ops, "OPS TRIED", COUNT, 5, replay->changes[change].ran)                                \
    COLUMN(faster_ops, "FASTER", COUNT, 6, replay->changes[change].helped)                         \
    COLUMN(gain_ms, "GAIN ms", MS, ALWAYS, replay->changes[change].gain)                           \
    COLUMN(gain_pct, "OF LOGGED TIME", PERCENT, 7,                                                 \
           ratio(replay->changes[change].gain, replay->logged))

typedef struct {
    const Replay *replay;
    Change changes[CHANGE_COUNT];
} TotalListing;

static void fill_total(const void *context, size_t index, Row *row) {
    const TotalListing *listing = context;
    const Replay *replay = listing->replay;
    Change change = listing->changes[index];
    TOTALS(FILL_COLUMN)
}

static Table totals_table(TotalListing *listing) {
    size_t count = 0;
    for (Change change = 0; change < CHANGE_COUNT; change++) {
        if (listing->replay->changes[change].ran)
            listing->changes[count++] = change;
    }
    return TABLE(TOTALS, count, fill_total, listing);
}

static void describe_differences(const Replay *replay, Text *text) {
    const Trace *trace = replay->profile->trace;
    if (replay->has_other_version)
        text_join(text, " ",
                  "The log is from another version, oneDNN %s; --onednn can name a library of that "
                  "version.",
                  trace_header(trace, HEADER_VERSION));
    if (replay->other_isa)
        text_join(text, " ", "The log ran with other instructions (%s).", replay->other_isa);
    if (replay->has_other_threads)
        text_join(text, " ", "The log ran on %s.", COUNTED(trace_team_size(trace), "thread"));
    if (!replay_is_comparable(replay) && replay_ops_run(replay))
        text_join(text, " ",
                  "Its times therefore cannot be compared with these. Where the kernel is the "
                  "log's, a gain is the ratio "
                  "that was measured here, applied to the log's time.");
    if (replay->other_kernels)
        text_join(text, " ", "%s got another kernel than in the log.",
                  COUNTED(replay->other_kernels, "op"));
}

static void describe_gain(const Replay *replay, Change change, Text *text) {
    double gain = replay->changes[change].gain;
    text_printf(text, "to %s, which saves %s %s (%s of the logged time)",
                CHANGES[change].advice ? CHANGES[change].advice
                                       : FORMATTED("use %s", change_label(replay, change).text),
                DURATION(gain), replay->pattern ? "per pass" : "over all calls",
                PERCENT(gain / replay->logged));
}

static void describe_surroundings(const Replay *replay, Text *text) {
    const char *unit = replay->pattern ? "per pass" : "over all calls";
    if (replay->held_up > NOTABLE * replay->logged)
        text_printf(text,
                    "Besides their kernels' own time, the samples show that the calls lose %s %s, "
                    "mostly to %s; dnnlens doctor has the remedy. Its gain and those below "
                    "overlap, so they do not add up. ",
                    DURATION(replay->held_up), replay->pattern ? "in the mean pass" : unit,
                    replay->faults > replay->held_up / 2 ? "page faults" : "waiting for a CPU");
    else if (replay->surroundings > NOTABLE * replay->logged)
        text_printf(text,
                    "The ops take %s %s (%s of the logged time) longer in the program than alone, "
                    "which is not their kernels' doing. ",
                    DURATION(replay->surroundings), unit,
                    PERCENT(replay->surroundings / replay->logged));
}

// A gain that is unknown is not one of zero.
static void describe_no_gain(const Replay *replay, Text *text) {
    UnprovenGain best = replay_best_unproven(replay);
    if (!replay_ops_run(replay))
        text_add(text, "No op could be replayed.");
    else if (!best.row)
        text_printf(text,
                    "None of the changes makes the ops that ran here measurably faster. They take "
                    "%s of the logged time.",
                    PERCENT(or_zero(ratio(replay->replayed, replay->logged))));
    else
        text_add(text, "No change is shown to help, but for some this log cannot tell, since the "
                       "program had other kernels or conditions than the replay.");
    if (best.row && best.speedup > WORTH_A_TRY)
        text_printf(text, " Here, the change \"%s\" makes %s %s times as fast.",
                    change_label(replay, best.change).text, op_label(best.row->op).text,
                    NUMBER(best.speedup));
}

static void describe_conclusion(const Replay *replay, Text *text) {
    BestChanges changes = replay_best_changes(replay);
    Change best = changes.any;
    Change exact = changes.exact;
    if (replay->own_waits > NOTABLE * replay->own_time)
        text_printf(text,
                    "This machine was busy: the replay's threads waited for a CPU %s of the time, "
                    "so its causes and gains can be far off. Replay again when it is quiet. ",
                    PERCENT(replay->own_waits / replay->own_time));
    describe_surroundings(replay, text);
    if (best == CHANGE_COUNT) {
        describe_no_gain(replay, text);
        return;
    }
    text_add(text, "The best change is ");
    describe_gain(replay, best, text);
    text_add(text, change_is_for_all(best) ? "" : ", reorders included");
    text_add(text, best != exact ? ", but alters the results" : "");
    if (best != exact && exact != CHANGE_COUNT) {
        text_add(text, "; the best that keeps them is ");
        describe_gain(replay, exact, text);
    }
    text_add(text,
             !changes.rests_on_log ? "."
             : !replay_is_comparable(replay)
                 ? ", provided that the log's machine has those kernels and runs them as fast."
                 : ", provided that the log is from this machine, and its calls "
                   "lost no time to other load or page faults.");
    if (changes.stands_in)
        text_add(
            text,
            changes.includes_move
                ? " For products that ran in another library, that gain includes their move to "
                  "oneDNN."
                : " For products that ran in another library, the changes were tried in oneDNN.");
    if (replay->convolves_sequences && exact == CHANGE_CHANNELS_LAST)
        text_add(text, " In PyTorch, a Conv1d must first become a Conv2d with a kernel of (1, k).");
}

static void print_trials(Page *page, const Replay *replay, const ReplayedOp *row) {
    page_heading(
        page, INK_BOLD, op_label(row->op).text,
        FORMATTED("%s%s%s", row->op->impl,
                  string_is(row->op->impl, row->made->impl) ? "" : " in the log, and here ",
                  string_is(row->op->impl, row->made->impl) ? "" : row->made->impl));
    table_print(page, trials_table(&(TrialListing){replay, row}));
    const char *said = NULL;
    for (const ChangeTrial *trial = row->trials; trial < row->trials + row->trial_count; trial++) {
        if (trial->reason && trial->op->impl != said)
            page_text(page, "%s declined the op as it is. oneDNN's reason: %s.", trial->op->impl,
                      trial->reason);
        if (trial->failure && !strstr(trial->failure, "on this CPU"))
            page_text(page, "The trial of %s failed: %s.", change_label(replay, trial->change).text,
                      trial->failure);
        said = trial->reason ? trial->op->impl : said;
    }
}

static void print_notes(Page *page, const Replay *replay, size_t shown) {
    for (Pace pace = 0; pace < COUNT_OF(PACES); pace++) {
        size_t index = 0;
        while (index < shown &&
               (replay->ops.items[index].pace != pace || replay->ops.items[index].skipped))
            index++;
        if (index < shown)
            page_item(
                page, "- ",
                slice_of(profile_text(
                    replay->profile, "%s: %s.", pace ? PACES[pace].name : "cannot tell",
                    pace || replay_is_comparable(replay)
                        ? PACES[pace].meaning
                        : "the replay has another CPU or number of threads than the program had")));
    }
    const ReplayedOp *end = replay->ops.items + shown;
    for (const ReplayedOp *row = replay->ops.items, *next = row; row < end; row = next) {
        next++;
        while (row->skipped && next < end && next->skipped &&
               string_is(next->skipped, row->skipped))
            next++;
        if (row->skipped)
            page_item(page, "- ",
                      slice_of(profile_text(
                          replay->profile, "%s %s skipped: %s.", op_label(row->op).text,
                          next - row > 1 ? FORMATTED("and %s below it were",
                                                     COUNTED((double)(next - row - 1), "op"))
                                         : "was",
                          row->skipped)));
    }
}

static void print_recipe(Page *page, Change change) {
    if (change != CHANGE_COUNT && CHANGES[change].in_pytorch)
        page_text(page, "In PyTorch, the change \"%s\" is %s.", CHANGES[change].name,
                  CHANGES[change].in_pytorch);
}

static void print_for_people(Page *page, const Replay *replay, bool lists_all) {
    size_t shown = lists_all ? replay->ops.count : MIN(OPS_SHOWN, replay->ops.count);
    page_text(page, "%s with %s of the logged time ran alone on oneDNN %s, with %s and %s.",
              COUNTED(replay_ops_run(replay), "op"),
              PERCENT(ratio(replay->replayed, replay->logged)), replay->library.version.text,
              replay->library.isa, COUNTED(replay->threads, "thread"));
    PAGE_DESCRIBE(page, describe_differences, replay);
    page_gap(page);
    bool has_cold = false;
    for (size_t i = 0; i < shown; i++)
        has_cold |= !isnan(replay->ops.items[i].cold);
    page_text(page, "Times are the median ms of a call%s.%s",
              replay->pattern ? ", and calls are per pass" : "",
              has_cold ? " COLD is alone, with weights that no cache holds." : "");
    table_print(page, TABLE(OPS, shown, fill_op, replay));
    if (shown < replay->ops.count)
        page_text(page, "and %s; --top %zu shows them, with their trials",
                  COUNTED(replay->ops.count - shown, "more op"), replay->ops.count);
    print_notes(page, replay, shown);
    for (size_t i = 0, listed = 0; i < shown && (lists_all || listed < OPS_WITH_TRIALS); i++) {
        if (replay->ops.items[i].trial_count) {
            print_trials(page, replay, &replay->ops.items[i]);
            listed++;
        }
    }
    TotalListing listing = {.replay = replay};
    Table totals = totals_table(&listing);
    if (totals.row_count) {
        page_heading(page, INK_BOLD, "All the ops together", "");
        table_print(page, totals);
        page_text(
            page,
            "EXTRA is the reorders or separate post-ops that a change needs, and GAIN is what it "
            "saves %s with them; 0 means that the turns did not prove a difference that "
            "counts, and a dash means that this log cannot tell.%s%s",
            replay->pattern ? "per pass" : "over all calls",
            replay->cold_weights ? " The weights of a pass do not fit in the caches, so the trials "
                                   "read them cold, unless a reorder has just packed them."
                                 : "",
            replay->library.gives_reasons
                ? ""
                : " oneDNN 3.2 and later also say why a faster kernel declined.");
    }
    if (replay->has_convolutions &&
        replay->changes[CHANGE_BF16].ran + replay->changes[CHANGE_INT8].ran)
        page_text(page, OTHER_CONVOLUTIONS);
    BestChanges best = replay_best_changes(replay);
    print_recipe(page, best.any);
    print_recipe(page, best.exact == best.any ? CHANGE_COUNT : best.exact);
    page_gap(page);
    PAGE_DESCRIBE(page, describe_conclusion, replay);
}

void replay_print(Page *page, const Replay *replay, bool lists_all) {
    Table ops = TABLE(OPS, replay->ops.count, fill_op, replay);
    if (page_is_for_people(page)) {
        print_for_people(page, replay, lists_all);
    } else if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(replay->profile->trace);
        json_add_text(document, "library", replay->library.version.text);
        json_add_text(document, "isa", replay->library.isa);
        json_add_number(document, "threads", replay->threads);
        json_add_text(document, "pattern", replay->pattern ? replay->pattern->name : NULL);
        json_add_flag(document, "cold_weights", replay->cold_weights);
        JSON_DESCRIBE(document, "differences", describe_differences, replay);
        json_add_table(document, "changes", totals_table(&(TotalListing){.replay = replay}));
        JSON_DESCRIBE(document, "conclusion", describe_conclusion, replay);
        json_write_with_rows(page->out, document, ops, add_trials);
    } else {
        table_print(page, ops);
    }
}

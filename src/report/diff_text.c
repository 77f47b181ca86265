#include "report/diff_text.h"

#include "analysis/diff/causes.h"
#include "analysis/differences.h"
#include "profile/reorders.h"

const char *diff_verdict_words(const Diff *diff, const Change *change) {
    if (change->verdict == VERDICT_TOO_FEW)
        return change->steady_calls[BEFORE] + change->steady_calls[AFTER] > 0 ? "too few samples"
                                                                              : "start-up only";
    bool large = fabs(change_of(change)) >= diff->standard.threshold * change->steady[BEFORE];
    return change->verdict == VERDICT_SAME &&
                   (large || change->least_shown > diff->standard.threshold)
               ? "within noise"
               : verdict_name(change->verdict);
}

// What is in no pass, where it is enough to change the picture.
static void describe_rest(const Diff *diff, Text *text) {
    const Snapshot *before = diff->sides[BEFORE];
    const Snapshot *after = diff->sides[AFTER];
    if (before->unexplained > before->logged / 100 || after->unexplained > after->logged / 100)
        text_printf(text, " Calls that fit no pattern take %s before and %s after.",
                    DURATION(before->unexplained), DURATION(after->unexplained));
    if (diff_idle_differs(diff))
        text_printf(text, " Between passes, %s to %s is idle or unlogged, and is not judged.",
                    DURATION(snapshot_idle_per_pass(before)),
                    DURATION(snapshot_idle_per_pass(after)));
}

// "goes from 168 ms to 70.5 ms: faster, with 58.0% less time."
static void describe_change(const Diff *diff, const Change *change, Text *text) {
    text_printf(text, "goes from %s to %s: %s", DURATION(diff_steady_time(diff, change, BEFORE)),
                DURATION(diff_steady_time(diff, change, AFTER)),
                change->verdict != VERDICT_SAME ? diff_verdict_words(diff, change)
                : string_is(diff_verdict_words(diff, change), "same")
                    ? "no change to speak of"
                    : "no change that these runs can prove");
    if (change->verdict == VERDICT_FASTER || change->verdict == VERDICT_SLOWER)
        text_printf(text, ", with %s %s time", PERCENT(fabs(change_relative(change))),
                    change->verdict == VERDICT_FASTER ? "less" : "more");
    text_add(text, ".");
}

void diff_describe_outcome(const Diff *diff, Text *text) {
    static const char *const subjects[2][2] = {
        {"After warm-up, the mean call ", "After warm-up, the mean logged time of a pass "},
        {"After warm-up, the wall time per call ", "After warm-up, the mean pass "}};
    if (!diff->rows.count)
        return;
    text_add(text, subjects[diff_has_wall(diff)][diff->per_pass]);
    describe_change(diff, diff_whole(diff), text);
    FOR_EACH (pattern, diff->patterns) {
        if (verdict_is_change(pattern->change.verdict)) {
            text_printf(text, " A pass of %s ", pattern->name);
            describe_change(diff, &pattern->change, text);
        }
    }
    describe_rest(diff, text);
}

// "End to end 6.173 s to 5.295 s; reduction 732 ms (13.6% of logged time) to 126 ms (2.7%)."
void diff_describe_totals(const Diff *diff, Text *text) {
    if (!diff->rows.count)
        return;
    const Snapshot *before = diff->sides[BEFORE];
    const Snapshot *after = diff->sides[AFTER];
    bool spans = !isnan(before->elapsed) && !isnan(after->elapsed);
    text_add(text, diff->standard.by_run ? "All runs together. " : "");
    text_printf(text, "%s %s to %s", spans ? "End to end" : "Logged time",
                DURATION(spans ? before->elapsed : before->logged),
                DURATION(spans ? after->elapsed : after->logged));
    const DiffRow *chief = diff->rows.items;
    for (size_t r = diff->rows.count; r-- > 0;)
        chief =
            verdict_is_change(diff->rows.items[r].change.verdict) ? &diff->rows.items[r] : chief;
    const double *total = chief->change.total;
    text_printf(text, "; %s %s (%s of logged time) to %s (%s).", chief->label,
                DURATION(total[BEFORE]), PERCENT(diff_share(diff, &chief->change, BEFORE)),
                DURATION(total[AFTER]), PERCENT(diff_share(diff, &chief->change, AFTER)));
    if (spans)
        text_printf(text, " In all, logged %s to %s and unlogged %s to %s.",
                    DURATION(before->logged), DURATION(after->logged), DURATION(before->unlogged),
                    DURATION(after->unlogged));
    text_add(text, " These totals include set-up and warm-up");
    if (diff->per_pass && before->passes != after->passes)
        text_printf(text, ", and the runs differ in length: %.0f and %.0f passes after warm-up",
                    before->passes, after->passes);
    text_add(text, ".");
}

void diff_describe_basis(const Diff *diff, Text *text) {
    if (diff->per_pass)
        text_printf(text,
                    "Times are mean ms per pass after warm-up, over %s before and %.0f after.",
                    COUNTED(diff->sides[BEFORE]->passes, "pass"), diff->sides[AFTER]->passes);
    else
        text_printf(
            text,
            "Times are mean ms per call after warm-up, because %s. Sums are divided by the calls "
            "that both runs have.",
            diff->unpaired ? "the runs have different patterns"
            : diff->sides[BEFORE]->unexplained + diff->sides[AFTER]->unexplained > 0
                ? "some calls fit no pattern"
                : "passes are unknown; --layers N may settle them");
    if (diff->patterns.count)
        text_add(text, " Each kind of pass is weighted by its count in the baseline.");
    text_printf(text, " Faster and slower mean a significant change of at least %g%%.",
                100 * diff->standard.threshold);
    double least = diff_whole(diff)->least_shown;
    if (least > 0)
        text_printf(text,
                    least > 1 ? " These runs could not even have shown a doubling of the whole."
                              : " These runs could have shown a change of the whole from about %s.",
                    PERCENT(fmax(least, diff->standard.threshold)));
    if (diff->standard.by_run)
        text_printf(text, " The test takes one value per run: %zu before, %zu after.",
                    diff->sides[BEFORE]->runs, diff->sides[AFTER]->runs);
    else
        text_add(text, " One run a side cannot show how speed shifts from process to process, "
                       "often by over 10%; folders of runs, or dnnlens compare, can.");
}

// What one of a row's calls is, for someone who does not know oneDNN's names.
static Label call_noun(const Diff *diff, const DiffRow *row) {
    size_t casts = 0;
    size_t weights = 0;
    for (size_t i = 0; i < row->shape_count; i++) {
        const Entry *entry = diff_shape_entry(&row->shapes[i]);
        if (entry->op->op_class != CLASS_REORDER)
            return label_printf("%s%.80s call",
                                key_list_has(&diff->by, KEY_MODULE) ? "logged " : "", row->label);
        casts += string_is(entry->values[KEY_REORDER], reorder_purpose_name(REORDER_COPY));
        weights += string_is(entry->values[KEY_REORDER], reorder_purpose_name(REORDER_WEIGHTS));
    }
    return label_printf("%s conversion", casts == row->shape_count     ? "type"
                                         : weights == row->shape_count ? "weight layout"
                                                                       : "layout");
}

// Only what holds for the shape that changed most, since the others may differ.
static void describe_means(const Diff *diff, const DiffRow *row, Text *text) {
    const Entry *const *main = row->shapes->main;
    if (!main[BEFORE] || !main[AFTER]) {
        text_add(text, main[AFTER] ? ", with new sizes" : ", as some sizes are gone");
        return;
    }
    const char *names[DIFFERENCE_COUNT + 1];
    size_t count = 0;
    for (Difference difference = 0; difference < DIFFERENCE_COUNT; difference++) {
        if (ops_differ_in(difference, main[BEFORE]->op, main[AFTER]->op))
            names[count++] = difference_name(difference);
    }
    const char *threads[] = {diff->sides[BEFORE]->headers[HEADER_THREADS],
                             diff->sides[AFTER]->headers[HEADER_THREADS]};
    Label team =
        label_printf("a thread count of %s instead of %s", threads[AFTER] ? threads[AFTER] : "",
                     threads[BEFORE] ? threads[BEFORE] : "");
    if (threads[BEFORE] && threads[AFTER] && !string_is(threads[BEFORE], threads[AFTER]))
        names[count++] = team.text;
    for (size_t i = 0; i < count; i++)
        text_printf(text, "%s%s", !i ? ", with " : i + 1 < count ? ", " : " and ", names[i]);
}

static void describe_row(const Diff *diff, const Cause *cause, Text *text) {
    const DiffRow *row = cause->row;
    Verdict verdict = row->change.verdict;
    Label noun = call_noun(diff, row);
    const Entry *const *main = row->shapes->main;
    const char *more = cause->ns < 0 ? "less" : "more";
    if (verdict_is_one_sided(verdict)) {
        double calls = cause->calls[verdict == VERDICT_ADDED];
        text_printf(text, "%s %s%s %s", isnan(calls) ? "The" : FORMATTED("%.4g", calls), noun.text,
                    calls == 1 ? " is" : "s are",
                    verdict == VERDICT_ADDED       ? "new"
                    : row->change.calls[AFTER] > 0 ? "gone, but for set-up"
                                                   : "gone from the log");
    } else if (fabs(cause->calls[AFTER] / cause->calls[BEFORE] - 1) > 0.01) {
        text_printf(text, "A pass has %.4g %s%s, not %.4g", cause->calls[AFTER], noun.text,
                    cause->calls[AFTER] == 1 ? "" : "s", cause->calls[BEFORE]);
    } else if (row->replaces && main[BEFORE] && main[AFTER] &&
               !string_is(main[BEFORE]->op->kind, main[AFTER]->op->kind)) {
        text_printf(text, "%s replaces %s, and takes %s %s time", main[AFTER]->op->kind,
                    main[BEFORE]->op->kind, PERCENT(fabs(cause->relative)), more);
    } else {
        text_printf(text, "The %ss take %s %s time", noun.text, PERCENT(fabs(cause->relative)),
                    more);
        describe_means(diff, row, text);
    }
}

static void describe_cause(const Diff *diff, const Cause *cause, Text *text) {
    if (cause->row)
        describe_row(diff, cause, text);
    else if (cause->unlogged)
        text_printf(text, "Outside the log, %s goes from %s to %s",
                    cause->unlogged->wall_class == WALL_MEMORY
                        ? "getting and freeing memory"
                        : wall_class_title(cause->unlogged->wall_class),
                    DURATION(cause->unlogged->ns[BEFORE]), DURATION(cause->unlogged->ns[AFTER]));
    else
        text_printf(text, "The time between the logged calls %s",
                    cause->ns < 0 ? "shrinks" : "grows");
    const DiffRow *host = cause->row ? diff_fused_with(diff, cause->row) : NULL;
    if (host)
        text_printf(text,
                    cause->ns < 0 ? ", because the work is now fused into the %s"
                                  : ", because the work is no longer fused into the %s",
                    host->label);
    text_printf(text, " (%s%s%s%s).", cause->ns < 0 ? "-" : "+", DURATION(fabs(cause->ns)),
                diff->per_pass ? "" : " a call",
                cause->proven || !(cause->row || cause->unlogged)
                    ? ""
                    : ", though that time is within the noise");
}

void causes_print(Page *page, const Diff *diff, bool whole_changed) {
    Causes causes = causes_find(diff, whole_changed);
    FOR_EACH (cause, causes) {
        AutoText text = {0};
        describe_cause(diff, cause, &text);
        page_item(page, "  - ", text_slice(&text));
    }
}

void causes_json(cJSON *object, const Diff *diff, bool whole_changed) {
    Causes causes = causes_find(diff, whole_changed);
    cJSON *array = json_add_array(object, "causes");
    FOR_EACH (cause, causes) {
        cJSON *item = json_append_object(array);
        AutoText text = {0};
        describe_cause(diff, cause, &text);
        json_add_text(item, "label",
                      cause->row        ? cause->row->label
                      : cause->unlogged ? wall_class_name(cause->unlogged->wall_class)
                                        : "unlogged");
        json_add_flag(item, "logged", cause->row != NULL);
        json_add_ms(item, "change_ms", cause->ns);
        json_add_flag(item, "proven", cause->proven);
        json_add_text(item, "sentence", text_string(&text));
    }
}

const char *diff_wall_name(const Diff *diff) {
    return diff->per_pass ? "the whole pass" : "the wall time";
}

void diff_describe_shape(const DiffShape *shape, Text *text) {
    for (Difference difference = 0;
         shape->main[BEFORE] && shape->main[AFTER] && difference < DIFFERENCE_COUNT; difference++) {
        const Op *before = shape->main[BEFORE]->op;
        const Op *after = shape->main[AFTER]->op;
        if (ops_differ_in(difference, before, after))
            text_join(text, "; ", "%s -> %s", difference_value(difference, before).text,
                      difference_value(difference, after).text);
    }
}

void diff_describe_environment(const Diff *diff, Text *text) {
    for (HeaderField field = 0; field < HEADER_COUNT; field++) {
        const char *before = diff->sides[BEFORE]->headers[field];
        const char *after = diff->sides[AFTER]->headers[field];
        bool absence_tells = field == HEADER_MKL || field == HEADER_FILTER;
        if (field != HEADER_COMMIT &&
            (before && after ? !string_is(before, after) : absence_tells && before != after)) {
            text_join(text, "; ", "%s %s -> %s", ENVIRONMENT_KEYS[field],
                      before ? before : "not logged", after ? after : "not logged");
        }
    }
}

const char *diff_regression_name(const Diff *diff) {
    return diff->regression.where == REGRESSION_IN_WALL     ? diff_wall_name(diff)
           : diff->regression.where == REGRESSION_IN_LOGGED ? "the logged time"
                                                            : diff->regression.name;
}

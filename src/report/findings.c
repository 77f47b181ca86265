#include "report/findings.h"

#include "analysis/replay.h"
#include "base/stats.h"
#include "doctor/thresholds.h"
#include "model/cost.h"
#include "model/variant.h"
#include "report/overview.h"

enum { BRIEF_FINDINGS = 5 };

static Label tag_of(const Finding *finding) {
    return label_printf("%.*s  %s", SLICE_ARGS(severity_name(finding->severity)),
                        finding->rule->id);
}

static void print_heading(Page *page, const Finding *finding) {
    static const Ink inks[] = {
        [SEVERITY_NOTE] = INK_NOTE, [SEVERITY_WARNING] = INK_WARNING, [SEVERITY_ERROR] = INK_ERROR};
    page_heading(page, inks[finding->severity], tag_of(finding).text, text_string(&finding->title));
}

static void print_remedy(Page *page, Slice lines, size_t paragraphs) {
    while (lines.length) {
        Slice line = slice_take(&lines, '\n');
        if (slice_skip(&line, "  "))
            page_command(page, line);
        else if (paragraphs-- == 0)
            return;
        else
            page_item(page, "  ", line);
    }
}

static void print_parts(Page *page, const Finding *finding, size_t facts, size_t paragraphs) {
    print_heading(page, finding);
    for (Slice lines = text_slice(&finding->evidence); lines.length && facts--;)
        page_item(page, "  - ", slice_take(&lines, '\n'));
    print_remedy(page, text_slice(&finding->remedy), paragraphs);
}

void finding_print(Page *page, const Finding *finding) {
    print_parts(page, finding, SIZE_MAX, SIZE_MAX);
}

// The normal absences come last, and share a heading.
static size_t count_unusual(const Diagnosis *diagnosis) {
    size_t count = diagnosis->findings.count;
    while (count && diagnosis->findings.items[count - 1].is_normal)
        count--;
    return count;
}

static void print_normal(Page *page, const Diagnosis *diagnosis) {
    size_t unusual = count_unusual(diagnosis);
    const Finding *first = ARRAY_FROM(diagnosis->findings, unusual);
    const Finding *end = ARRAY_END(diagnosis->findings);
    AutoText tag = {0};
    for (const Finding *finding = first; finding != end; finding++)
        text_printf(&tag, "%s%s", tag.length ? ", " : "note  ", finding->rule->id);
    if (tag.length)
        page_heading(page, INK_NOTE, tag.data,
                     "these ops are not in the log, which is normal for most frameworks");
    for (const Finding *finding = first; finding != end; finding++) {
        Slice lines = text_slice(isnan(finding->ns) ? &finding->remedy : &finding->evidence);
        if (finding == first ||
            !string_is(text_string(&finding->remedy), text_string(&finding[-1].remedy)) ||
            !isnan(finding->ns))
            print_remedy(page, lines, 1);
    }
}

static double amx_total(const AmxUse *amx) {
    return amx->with + amx->without + amx->unknown;
}

// It is no fault, but often the largest gain that there is.
static void print_type_without_amx(Page *page, const AmxUse *amx) {
    for (TypeFamily type = 0; type < COUNT_OF(amx->in_other_type); type++) {
        if (amx->in_other_type[type] > amx_total(amx) / 2)
            page_text(page,
                      "This CPU's AMX does not multiply %s, and products in that type take %s of "
                      "the logged matmul and convolution time. dnnlens predict tells what bf16 or "
                      "int8 would gain.",
                      dtype_name(type), PERCENT(amx->in_other_type[type] / amx_total(amx)));
    }
}

// Normal absences are left out, and so is a finding about the very time that the first one names.
void findings_print_brief(Page *page, const Diagnosis *diagnosis) {
    const Finding *findings = diagnosis->findings.items;
    size_t count = count_unusual(diagnosis);
    page_gap(page);
    print_type_without_amx(page, &diagnosis->amx);
    page_gap(page);
    if (!count) {
        page_text(page, "No findings.");
        return;
    }
    bool leads = findings->severity != SEVERITY_NOTE;
    for (size_t i = 0; i < count && i < BRIEF_FINDINGS; i++) {
        page->started = page->format == FORMAT_MARKDOWN || i == 0;
        if (i == 0 && leads)
            print_parts(page, findings, 2, 1);
        else if (i == 0 || !string_is(findings[i].rule->id, "unlogged-time") ||
                 findings[i].ns != findings->ns)
            print_heading(page, &findings[i]);
    }
    page->started = true;
    page_text(page, "dnnlens doctor has the evidence and remedies%s.",
              count > BRIEF_FINDINGS
                  ? FORMATTED(", and %s", COUNTED(count - BRIEF_FINDINGS, "more finding"))
                  : "");
}

void describe_all_clear(const Diagnosis *diagnosis, Text *text) {
    double judged = diagnosis->losses.judged;
    if (!diagnosis->is_clear) {
        text_add(text, diagnosis->ignored            ? "nothing else was found"
                       : judged >= SHARE(JUDGED_PCT) ? "time may be lost, as the notes say"
                       : isnan(judged)
                           ? "this log has no timed op, so it cannot tell whether any is slow"
                           : FORMATTED("no rule applies, but only %s of the logged time is in ops "
                                       "that can be judged",
                                       PERCENT(judged)));
        return;
    }
    if (isnan(diagnosis->seen))
        text_add(text,
                 "no problem was found in the logged calls. Without timestamps, this log cannot "
                 "tell how much of the time they are");
    else
        text_printf(text, "no problem was found. This log shows %s of the time after warm-up",
                    PERCENT(diagnosis->seen));
}

static void print_amx(Page *page, const AmxUse *amx, const Contents *contents) {
    double total = amx_total(amx);
    if (total == 0 && !contents->has[CLASS_MATMUL] && !contents->has[CLASS_CONVOLUTION])
        page_text(page, "AMX: this log cannot tell, as it has no matmul or convolution.");
    else if (total == 0)
        return;
    else if (amx->unknown == total)
        page_text(page, "AMX: this log cannot tell; these kernels do not name their instructions.");
    else if (amx->without == total)
        page_text(page, "AMX: not used.");
    else
        page_text(page, "AMX: used for %s of the matmul and convolution time%s.",
                  PERCENT(amx->with / total),
                  amx->unknown > 0 ? FORMATTED("; for another %s this log cannot tell",
                                               PERCENT(amx->unknown / total))
                                   : "");
    print_type_without_amx(page, amx);
}

static void print_context(Page *page, const Trace *trace, const Diagnosis *diagnosis) {
    const Contents *contents = &diagnosis->contents;
    PAGE_DESCRIBE(page, describe_environment, trace);
    PAGE_DESCRIBE(page, describe_coverage, trace);
    AutoText text = {0};
    if (contents->family != FAMILY_UNKNOWN)
        text_printf(&text, "The model looks like %s %s. ",
                    contents->family == FAMILY_RNN || contents->family == FAMILY_MLP ? "an" : "a",
                    family_name(contents->family));
    if (contents->framework_sign)
        text_printf(&text,
                    "The framework is probably %s, judging by %s; --framework overrides this.",
                    framework_title(contents->framework), contents->framework_sign);
    if (text.length)
        page_item(page, "", slice_trim(text_slice(&text), " "));
    print_amx(page, &diagnosis->amx, contents);
}

static void print_blind_spots(Page *page, const Trace *trace) {
    page_gap(page);
    if (isnan(trace_elapsed(trace))) {
        page_text(page,
                  "The time between the calls was not checked. That needs timestamps: "
                  "DNNL_VERBOSE_TIMESTAMP=1, from "
                  "oneDNN 2.1.%s",
                  trace_logged_by(trace, SOURCE_ONEDNN).calls ? "" : " MKL's lines have none.");
    }
    if (!trace->created.calls && trace_logged_by(trace, SOURCE_ONEDNN).calls)
        page_text(page, "The time that oneDNN takes to compile its kernels was not checked. That "
                        "needs DNNL_VERBOSE=2.");
    bool can_replay = false;
    FOR_EACH_OP (op, trace)
        can_replay |= trace_op_logged(trace, op->id).calls && !replay_obstacle(op);
    if (can_replay)
        page_text(page, "To tell a slow kernel from its surroundings, and to try changes on it, "
                        "run `dnnlens replay LOG`.");
}

static void add_lines(cJSON *array, Slice lines) {
    AutoText line = {0};
    while (lines.length) {
        text_set(&line, slice_take(&lines, '\n'));
        cJSON_AddItemToArray(array, alloc_checked(cJSON_CreateString(text_string(&line))));
    }
}

static void add_hidden(cJSON *object, const Hidden *hidden) {
    json_add_number(object, "implied_gflops", hidden_implied_rate(hidden));
    cJSON *matmuls = json_add_array(object, "inferred_matmuls");
    for (size_t i = 0; i < hidden->count; i++) {
        cJSON *matmul = json_append_object(matmuls);
        json_add_text(matmul, "role", hidden->matmuls[i].role);
        json_add_text(matmul, "shape", hidden->matmuls[i].op->shape);
        json_add_number(matmul, "flops", op_flops(hidden->matmuls[i].op));
    }
}

void findings_json(cJSON *document, const Diagnosis *diagnosis) {
    json_add_text(document, "model", family_name(diagnosis->contents.family));
    json_add_slice(document, "framework", framework_word(diagnosis->contents.framework));
    json_add_percent(document, "seen_pct", diagnosis->seen);
    cJSON *amx = json_add_object(document, "amx");
    json_add_percent(amx, "used_pct",
                     diagnosis->amx.unknown < amx_total(&diagnosis->amx)
                         ? diagnosis->amx.with / amx_total(&diagnosis->amx)
                         : NAN);
    json_add_percent(amx, "unknown_pct", ratio(diagnosis->amx.unknown, amx_total(&diagnosis->amx)));
    json_add_percent(
        amx, "lacks_type_pct",
        ratio(diagnosis->amx.in_other_type[TYPE_F32] + diagnosis->amx.in_other_type[TYPE_F16],
              amx_total(&diagnosis->amx)));
    cJSON *findings = json_add_array(document, "findings");
    FOR_EACH (finding, diagnosis->findings) {
        cJSON *object = json_append_object(findings);
        json_add_text(object, "id", finding->rule->id);
        json_add_slice(object, "severity", severity_name(finding->severity));
        json_add_ms(object, "ms", finding->ns);
        json_add_text(object, "title", text_string(&finding->title));
        add_lines(json_add_array(object, "evidence"), text_slice(&finding->evidence));
        json_add_text(object, "remedy", text_string(&finding->remedy));
        if (finding->rule == rule_find(slice_of("missing-matmul"))) {
            json_add_number(object, "hidden_gflop_per_layer",
                            finding->hidden_flops_per_layer / 1e9);
            add_hidden(object, &diagnosis->hidden);
        }
    }
}

#define FINDINGS(COLUMN)                                                                           \
    COLUMN(id, "", TEXT, HIDDEN, finding->rule->id)                                                \
    COLUMN(severity, "", LABEL, HIDDEN,                                                            \
           label_printf("%.*s", SLICE_ARGS(severity_name(finding->severity))))                     \
    COLUMN(ms, "", MS, HIDDEN, finding->ns)                                                        \
    COLUMN(title, "", TEXT, HIDDEN, text_string(&finding->title))                                  \
    COLUMN(evidence, "", TEXT, HIDDEN, text_string(&finding->evidence))                            \
    COLUMN(remedy, "", TEXT, HIDDEN, text_string(&finding->remedy))

static void fill_finding(const void *context, size_t index, Row *row) {
    const Finding *finding = &((const Diagnosis *)context)->findings.items[index];
    FINDINGS(FILL_COLUMN)
}

void doctor_print(Page *page, const Trace *trace, const Diagnosis *diagnosis) {
    if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(trace);
        findings_json(document, diagnosis);
        json_write(page->out, document);
        return;
    }
    if (page->format == FORMAT_CSV) {
        table_print(page, TABLE(FINDINGS, diagnosis->findings.count, fill_finding, diagnosis));
        return;
    }
    if (trace_has_calls(trace))
        print_context(page, trace, diagnosis);
    if (!diagnosis_reaches(diagnosis, SEVERITY_WARNING)) {
        AutoText text = {0};
        describe_all_clear(diagnosis, &text);
        page_heading(page, INK_BOLD, diagnosis->is_clear ? "All clear" : "No verdict",
                     text_string(&text));
    }
    for (size_t i = 0; i < count_unusual(diagnosis); i++)
        finding_print(page, &diagnosis->findings.items[i]);
    print_normal(page, diagnosis);
    if (trace_has_calls(trace))
        print_blind_spots(page, trace);
    if (diagnosis->ignored)
        page_text(page, "--ignore silenced %s.", COUNTED(diagnosis->ignored, "finding"));
}

static void fill_rule(const void *context, size_t index, Row *row) {
    const Rule *rule = (const Rule *)context + index;
    const char *texts[] = {rule->id, rule->trigger, rule->threshold, rule->remedy};
    for (int column = 0; column < (int)COUNT_OF(texts); column++)
        row->cells[column] = CELL_OF_TEXT(texts[column]);
}

void rules_print(Page *page, const Rule *rule) {
    static const Column columns[] = {
        {.key = "id"}, {.key = "trigger"}, {.key = "threshold"}, {.key = "remedy"}};
    const Rule *first = rule ? rule : RULES;
    Table table = TABLE_OF(columns, rule ? 1 : RULE_COUNT, fill_rule, first);
    if (page->format == FORMAT_JSON)
        json_write_with_rows(page->out, json_document_new(), table, NULL);
    else if (page->format == FORMAT_CSV)
        table_print(page, table);
    for (rule = first; page->format != FORMAT_JSON && rule < first + table.row_count; rule++) {
        page_heading(page, INK_BOLD, rule->id, "");
        page_item(page, "  ", slice_of(rule->trigger));
        page_item(page, page->format == FORMAT_TABLE ? "  Threshold: " : "",
                  slice_of(rule->threshold));
        Slice remedy = slice_of(rule->remedy);
        page_item(page, page->format == FORMAT_TABLE ? "  Remedy:    " : "",
                  slice_take(&remedy, '\n'));
        print_remedy(page, remedy, SIZE_MAX);
    }
}

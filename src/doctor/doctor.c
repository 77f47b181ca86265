#include "doctor/doctor.h"

#include "doctor/checks.h"

static const double NEGLIGIBLE = 0.01;

// What has no time to it comes last, unless it is an error or the matmuls are missing.
static double rank_of(const Finding *finding) {
    bool first =
        finding->severity == SEVERITY_ERROR ||
        (finding->severity == SEVERITY_WARNING && string_starts(finding->rule->id, "missing-"));
    return !isnan(finding->ns) ? finding->ns : first ? INFINITY : -1;
}

static int by_stake(const void *left, const void *right) {
    const Finding *a = left;
    const Finding *b = right;
    int order = ORDER(b->severity, a->severity);
    order = order ? order : ORDER(a->is_normal, b->is_normal);
    order = order ? order : ORDER(rank_of(b), rank_of(a));
    return order ? order : ORDER(a->rule, b->rule);
}

static void finding_free(Finding *finding) {
    text_free(&finding->title);
    text_free(&finding->evidence);
    text_free(&finding->remedy);
}

// Its own thread pool ignores OpenMP's variable.
static void name_tensorflows_threads(Text *remedy) {
    Text changed = {0};
    const char *rest = text_string(remedy);
    for (const char *found; (found = strstr(rest, "OMP_NUM_THREADS"));
         rest = found + strlen("OMP_NUM_THREADS"))
        text_printf(&changed, "%.*sTF_NUM_INTRAOP_THREADS", (int)(found - rest), rest);
    text_add(&changed, rest);
    text_free(remedy);
    *remedy = changed;
}

Diagnosis diagnose(const Profile *profile, const Usage *usage, const DoctorOptions *options) {
    Diagnosis diagnosis = {.contents = contents_of(profile, options->config, options->framework)};
    diagnosis.hidden = hidden_new(profile, usage, &diagnosis.contents, options->config);
    const Trace *trace = profile->trace;
    Exam exam = {trace,
                 profile,
                 usage,
                 options,
                 &diagnosis.contents,
                 &diagnosis,
                 .isa = isa_from_header(trace_header(trace, HEADER_ISA)),
                 .steady.name = "the logged time after warm-up",
                 .working.name = "the logged time after set-up"};
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        exam.steady.ns += (double)exam_steady(&exam, id).ns;
        exam.steady.logged += (double)usage->ops[id].steady.total;
        int64_t nested = trace->totals.items[id].nested.ns;
        exam.working.ns += (double)(exam_working(&exam, id).ns - nested);
        exam.working.logged += (double)(exam_after_setup(&exam, id).ns - nested);
    }
    diagnosis.seen = options->wall ? options->wall->seen : profile_seen_share(profile);
    diagnosis.losses = losses_new(profile, usage);
    diagnosis.amx = measure_amx_use(&exam);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        size_t before = diagnosis.findings.count;
        exam.rule = &RULES[i];
        exam.finding = NULL;
        exam.rule->check(&exam);
        exam.warned |= exam.finding && exam.finding->severity != SEVERITY_NOTE ? 1U << i : 0;
        for (; options->ignored >> i & 1 && diagnosis.findings.count > before; diagnosis.ignored++)
            finding_free(&diagnosis.findings.items[--diagnosis.findings.count]);
    }
    bool has_lost_time = false;
    FOR_EACH (finding, diagnosis.findings) {
        // In a log that covers little of the time, a large share of it can still be nothing.
        if (finding->severity == SEVERITY_WARNING &&
            finding->ns < NEGLIGIBLE * (double)usage->steady_wall &&
            !string_starts(finding->rule->id, "missing-"))
            finding->severity = SEVERITY_NOTE;
        if (!finding->remedy.length)
            text_add(&finding->remedy, finding->rule->remedy);
        if (diagnosis.contents.framework == FRAMEWORK_TENSORFLOW)
            name_tensorflows_threads(&finding->remedy);
        has_lost_time |= slice_is_one_of(slice_of(finding->rule->id), "slow-op data-movement");
    }
    ARRAY_SORT(diagnosis.findings, by_stake);
    diagnosis.is_clear = !diagnosis_reaches(&diagnosis, SEVERITY_WARNING) && !has_lost_time &&
                         !diagnosis.ignored && diagnosis.losses.judged >= SHARE(JUDGED_PCT);
    return diagnosis;
}

void diagnosis_free(Diagnosis *diagnosis) {
    FOR_EACH (finding, diagnosis->findings)
        finding_free(finding);
    free(diagnosis->findings.items);
    losses_free(&diagnosis->losses);
    hidden_free(&diagnosis->hidden);
}

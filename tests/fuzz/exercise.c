#include "exercise.h"

#include "analysis/diff/pool.h"
#include "model/fit.h"
#include "report/diff.h"
#include "report/export/formats.h"
#include "report/export/html.h"
#include "report/findings.h"
#include "report/layers.h"
#include "report/machine.h"
#include "report/predict.h"
#include "report/summary.h"
#include "report/wall.h"
#include "trace/builder.h"

#define SAMPLE_PASS                                                                                \
    "onednn_verbose,exec,cpu,matmul,jit,undef,src_f32::blocked:ab:f0 "                             \
    "wei_f32::blocked:ab:f0,,,8x64:64x32,0.5\n"                                                    \
    "onednn_verbose,exec,cpu,softmax,jit,undef,data_f32::blocked:ab:f0,,axis:1,8x32,0.1\n"         \
    "onednn_verbose,exec,cpu,eltwise,jit,undef,data_f32::blocked:ab:f0,,alg:eltwise_gelu_erf,"     \
    "8x32,0.1\n"                                                                                   \
    "MKL_VERBOSE SGEMM(T,N,4,8,32,0x1,0x2,32,0x3,32,0x4,0x5,4) 20.00us\n"

static FILE *nowhere(void) {
    static FILE *file;
    file = file ? file : alloc_checked(fopen("/dev/null", "w"));
    return file;
}

Trace *read_log(Slice log, size_t cut) {
    static Regex *patterns[4];
    static const char *const expressions[] = {"^<(\\d)>", "^PASS", "^LAYER", "^STOP"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        patterns[i] = patterns[i] ? patterns[i] : regex_new(expressions[i], "", &(Error){0});
    Trace *trace = trace_new(1000);
    Builder *builder = builder_new(
        trace, &(BuildOptions){true, patterns[0], patterns[1], patterns[2], NULL, patterns[3]});
    builder_begin_file(builder, "fuzz");
    if (builder_feed(builder, (Slice){log.data, cut}))
        builder_feed(builder, slice_after(log, cut));
    builder_end_file(builder, INPUT_WHOLE);
    builder_free(builder);
    return trace;
}

Trace *read_sample_log(void) {
    return read_log(slice_of(SAMPLE_PASS SAMPLE_PASS SAMPLE_PASS SAMPLE_PASS), 0);
}

void exercise_diff(const Snapshot *before, const Snapshot *after) {
    Diff diff =
        diff_new(before, after, &(KeyList){{KEY_KIND, KEY_IMPL}, before->entries.count % 3}, 0.1);
    for (Format format = FORMAT_TABLE; format < FORMAT_HTML; format++)
        diff_print(&(Page){.out = nowhere(), .format = format, .width = 60}, &diff, 0);
    html_write_diff(nowhere(), &diff);
    diff_free(&diff);
}

void exercise_pool(const Snapshot *snapshot) {
    Snapshot twice[] = {*snapshot, *snapshot};
    Snapshot pool = snapshot_pool(&(Snapshots){.items = twice, .count = COUNT_OF(twice)}, "runs");
    exercise_diff(&pool, &pool);
    snapshot_free(&pool);
}

static void exercise_exports(const HtmlReport *report) {
    html_write_report(nowhere(), report);
    export_jsonl(nowhere(), report->profile, -1);
    export_perfetto(nowhere(), report->profile, -1);
    export_benchdnn(nowhere(), report->profile->trace);
}

static void exercise_pass(Page *page, const Profile *profile) {
    const Structure *structure = profile->main;
    SlowPass slow = slow_pass_new(structure, 2);
    if (slow.pass.segment)
        slow_pass_print(page, profile->trace, &slow, 0);
    slow_pass_free(&slow);
}

static void exercise_prediction(Page *page, PredictReport report, const Usage *usage) {
    if (!trace_has_calls(report.profile->trace))
        return;
    Baseline baseline = baseline_new(report.profile, usage, report.machine, 0);
    Forecast forecast = forecast_new(&baseline, &(Scenario){*report.machine, false, TYPE_BF16, 4});
    report.baseline = &baseline;
    report.what_if = &forecast;
    report.hidden = hidden_predict(&report.diagnosis->hidden, report.machine);
    predict_print(page, &report);
    baseline_free(&baseline);
}

void exercise_reports(const Trace *trace, const Machine *machine, size_t layers_hint) {
    Profile *profile = profile_new(trace, (ProfileOptions){.layers_hint = layers_hint});
    Usage usage = usage_new(profile);
    Wall wall = wall_new(profile, trace->lines % 5 == 0);
    const Wall *sampled = wall.recording ? &wall : NULL;
    Diagnosis diagnosis =
        diagnose(profile, &usage, &(DoctorOptions){.machine = machine, .wall = sampled});
    Prediction prediction = prediction_new(profile, &usage, machine, (Variation){0});
    OpRows groups =
        op_rows_new(profile, &(OpsQuery){.by = {{KEY_CLASS, KEY_POSITION}, trace->lines % 3}});
    OpsReport ops = {.profile = profile, .groups = &groups, .sort_column = -1};
    Page page = {.out = nowhere(),
                 .format = (Format)(trace_op_count(trace) % FORMAT_HTML),
                 .width = 60,
                 .unicode = true};
    summary_print(&page, &ops, sampled, &diagnosis);
    wall_print(&page, trace, &wall, 0);
    ops_print(&page, &ops);
    layers_print(&page, profile, 0);
    exercise_pass(&page, profile);
    doctor_print(&page, trace, &diagnosis);
    exercise_prediction(&page, (PredictReport){profile, machine, &prediction, &diagnosis, .top = 0},
                        &usage);
    machine_print(&page, machine);
    exercise_exports(&(HtmlReport){profile, &wall, &groups, &diagnosis, machine, &prediction});
    Snapshot snapshot =
        snapshot_from_profile(profile, &(KeyList){{KEY_POSITION, KEY_MODULE}, trace->lines % 3});
    exercise_diff(&snapshot, &snapshot);
    exercise_pool(&snapshot);
    if (trace_op_count(trace) == 1)
        fit_machine(&(Machine){0}, trace, &(Error){0});

    snapshot_free(&snapshot);
    op_rows_free(&groups);
    prediction_free(&prediction);
    diagnosis_free(&diagnosis);
    wall_free(&wall);
    usage_free(&usage);
    profile_free(profile);
}

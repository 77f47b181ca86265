// Generates transformers of random sizes and habits, and expects their structure back.
#include "analysis/workload.h"
#include "suites.h"

typedef struct {
    int64_t pass;
    int64_t layer;
} Home;

typedef struct {
    uint64_t seed;
    unsigned passes;
    unsigned layers;
    unsigned width;
    bool decodes;
    bool gated;
    bool tiles; // attention comes as a burst of MKL calls
    bool swaps; // Q and K change order
    bool stray_reorders;
    Text log;
    double clock;
    Home now;
    ARRAY(Home) homes; // by line, from 1; pass -1 for lines that are not judged
} Generator;

static void end_line(Generator *generator, bool judged) {
    text_add(&generator->log, "\n");
    ARRAY_PUSH(generator->homes, judged ? generator->now : (Home){-1, -1});
}

static void emit(Generator *generator, const char *kind, const char *aux, Label shape) {
    double ms = 1 + random_below(&generator->seed, 100) / 1000.0;
    text_printf(&generator->log,
                "onednn_verbose,v1,%.6f,primitive,exec,cpu,%s,jit,undef," F32_TENSORS ",,%s,%s,%g",
                1.7e12 + generator->clock, kind, aux, shape.text, ms);
    generator->clock += ms + 0.25;
    end_line(generator, !string_is(kind, "reorder"));
}

static void emit_linear(Generator *generator, unsigned rows, unsigned in, unsigned out) {
    if (generator->stray_reorders && random_below(&generator->seed, 4) == 0)
        emit(generator, "reorder", "", label_printf("%ux%u", rows, in));
    emit(generator, "inner_product", "", label_printf("mb%uic%uoc%u", rows, in, out));
}

static void emit_attention(Generator *generator, unsigned rows, unsigned keys) {
    for (unsigned tile = generator->tiles ? 2 + random_below(&generator->seed, 9) : 0; tile > 0;
         tile--) {
        text_printf(
            &generator->log,
            "MKL_VERBOSE SGEMM(T,N,%u,%u,64,0x1,0x2,64,0x3,64,0x4,0x5,64) 9.00us TID:%u NThr:1",
            keys + tile % 2, rows, tile % 2);
        end_line(generator, true);
    }
    if (generator->tiles)
        return;
    emit(generator, "matmul", "", label_printf("4x%ux64:4x64x%u", rows, keys));
    emit(generator, "softmax", "axis:2", label_printf("4x%ux%u", rows, keys));
    emit(generator, "matmul", "", label_printf("4x%ux%u:4x%ux64", rows, keys, keys));
}

static void emit_layer(Generator *generator, unsigned rows, unsigned keys) {
    unsigned width = generator->width;
    bool swapped = generator->swaps && random_below(&generator->seed, 3) == 0;
    emit_linear(generator, rows, width, swapped ? width / 4 : width);
    emit_linear(generator, rows, width, swapped ? width : width / 4);
    emit_linear(generator, rows, width, width / 4);
    emit_attention(generator, rows, keys);
    emit_linear(generator, rows, width, width);
    emit_linear(generator, rows, width, 3 * width);
    emit(generator, "eltwise", "alg:eltwise_swish", label_printf("1x%ux%u", rows, 3 * width));
    if (generator->gated)
        emit_linear(generator, rows, width, 3 * width);
    emit_linear(generator, rows, 3 * width, width);
}

static Generator generate(uint64_t seed) {
    Generator g = {.seed = seed};
    g.passes = 4 + random_below(&g.seed, 12);
    g.layers = 2 + random_below(&g.seed, 14);
    g.width = 256 * (1 + random_below(&g.seed, 4));
    bool *habits[] = {&g.decodes, &g.gated, &g.tiles, &g.swaps, &g.stray_reorders};
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        *habits[i] = random_below(&g.seed, 2);
    ARRAY_EXTEND(g.homes, 1);
    text_add(&g.log, "onednn_verbose,v1,info,oneDNN v3.7.0 (commit N/A)");
    end_line(&g, false);
    for (unsigned i = random_below(&g.seed, 30); i > 0; i--)
        emit(&g, "reorder", "", label_printf("%ux%u", 3 * g.width, g.width));
    for (g.now.pass = 0; g.now.pass < g.passes; g.now.pass++) {
        unsigned rows = g.decodes && g.now.pass ? 1 : 20 + random_below(&g.seed, 50);
        for (g.now.layer = 0; g.now.layer < g.layers; g.now.layer++)
            emit_layer(&g, rows, g.decodes ? 70 + (unsigned)g.now.pass : rows);
        g.now.layer = NO_LAYER;
        emit_linear(&g, rows, g.width, 50000);
    }
    return g;
}

typedef struct {
    const Generator *generator;
    const Structure *structure;
    uint64_t lines_cut;
    size_t misplaced;
} Judge;

static bool judge_calls(void *context, Phase phase, const Visit *visits, size_t count) {
    Judge *judge = context;
    for (const Visit *visit = visits; visit < visits + count && phase != PHASE_PARTIAL; visit++) {
        Home home = judge->generator->homes.items[visit->call.line + judge->lines_cut];
        int64_t pass =
            structure_pass_number(judge->structure, visit->cycle) + (judge->lines_cut > 0);
        judge->misplaced += home.pass >= 0 && (home.pass != pass || home.layer != visit->layer);
    }
    return true;
}

// Takes lines off the log up to the second layer of a pass, and returns how many.
static uint64_t lines_before_second_layer(const Generator *generator, int64_t pass, Slice *rest) {
    uint64_t lines = 0;
    *rest = text_slice(&generator->log);
    for (; generator->homes.items[lines + 1].pass != pass ||
           generator->homes.items[lines + 1].layer != 1;
         lines++)
        slice_take(rest, '\n');
    return lines;
}

static void expect_structure(const Generator *generator, Slice log, uint64_t lines_cut,
                             unsigned passes) {
    Trace *trace = trace_in_steps(log, SIZE_MAX);
    Workload workload = workload_new(trace, 0);
    Judge judge = {generator, workload.structures.items, lines_cut, 0};
    ck_assert_double_eq(structure_passes(judge.structure), passes);
    ck_assert_uint_eq(judge.structure->plan.layer_count, generator->layers);
    ck_assert_uint_eq(judge.structure->phase_counts[PHASE_PREFILL],
                      generator->decodes && !lines_cut);
    workload_walk(&workload, judge.structure, judge_calls, &judge);
    ck_assert_uint_eq(judge.misplaced, 0);
    workload_free(&workload);
    trace_free(trace);
}

START_TEST(a_generated_model_is_recovered) {
    Generator generator = generate((uint64_t)_i);
    expect_structure(&generator, text_slice(&generator.log), 0, generator.passes);

    Slice from_first;
    Slice from_last;
    uint64_t lines_cut = lines_before_second_layer(&generator, 0, &from_first);
    lines_before_second_layer(&generator, generator.passes - 1, &from_last);
    expect_structure(&generator, slice_between(from_first.data, from_last.data), lines_cut,
                     generator.passes - 2);
    text_free(&generator.log);
    free(generator.homes.items);
}
END_TEST

START_TEST(noise_has_no_passes) {
    Generator generator = {.seed = (uint64_t)_i};
    for (int i = 0; i < 20000; i++)
        emit_linear(&generator, 8, 1 + random_below(&generator.seed, _i ? 3000 : 12), 7);
    Trace *trace = trace_of(generator.log.data);
    Workload workload = workload_new(trace, 0);
    ck_assert_double_nan(structure_passes(workload.structures.items));
    workload_free(&workload);
    trace_free(trace);
    text_free(&generator.log);
    free(generator.homes.items);
}
END_TEST

TCase *structure_tests(void) {
    TCase *tests = tcase_create("structure");
    tcase_add_loop_test(tests, a_generated_model_is_recovered, 0, 100);
    tcase_add_loop_test(tests, noise_has_no_passes, 0, 2);
    return tests;
}

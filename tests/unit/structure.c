// Expects the structure of generated models back, and the segments of any log to cover it.
#include "generator.h"
#include "profile/profile.h"
#include "suites.h"

typedef struct {
    const Generator *generator;
    uint64_t lines_cut;
    size_t misplaced;
} Judge;

static bool judge_calls(void *context, const Segment *segment, const TimeSlice *slices,
                        size_t count) {
    Judge *judge = context;
    for (const TimeSlice *slice = slices;
         slice < slices + count && segment->index && segment->phase != PHASE_PARTIAL; slice++) {
        Home home = judge->generator->homes.items[slice->line + judge->lines_cut];
        judge->misplaced +=
            home.pass >= 0 &&
            (home.pass != segment->pass + (judge->lines_cut > 0) || home.layer != slice->layer);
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
                             int64_t passes) {
    Trace *trace = trace_in_steps(log, SIZE_MAX);
    Profile *profile = profile_new(trace, (ProfileOptions){.layers_hint = 0});
    const Structure *structure = profile->main;
    Judge judge = {generator, lines_cut, 0};
    ck_assert_double_eq(structure_passes(structure), (double)passes);
    if (!lines_cut)
        ck_assert_uint_eq(structure->phase_counts[PHASE_PREFILL], generator->prefills);
    walk(&structure->route, WITH_SAMPLES, judge_calls, &judge);
    ck_assert_uint_eq(judge.misplaced, 0);
    profile_free(profile);
    trace_free(trace);
}

START_TEST(a_generated_model_is_recovered) {
    Generator generator = generator_new((uint64_t)_i);
    expect_structure(&generator, text_slice(&generator.log), 0, generator.now.pass);
    // A cut encoder run, or a cut training step, leaves nothing to show where the next pass begins.
    if (generator.type != MODEL_TRANSLATOR && generator.type != MODEL_TRAINING) {
        Slice from_first;
        Slice from_last;
        uint64_t lines_cut = lines_before_second_layer(&generator, 0, &from_first);
        lines_before_second_layer(&generator, generator.now.pass - 1, &from_last);
        expect_structure(&generator, slice_between(from_first.data, from_last.data), lines_cut,
                         generator.now.pass - 2);
    }
    generator_free(&generator);
}
END_TEST

typedef struct {
    Tally calls;
    int64_t wall;
    uint64_t segment;
} Covering;

static bool cover_calls(void *context, const Segment *segment, const TimeSlice *slices,
                        size_t count) {
    Covering *coverage = context;
    if (segment->index) {
        ck_assert_uint_le(segment->index - coverage->segment, 1);
        coverage->segment = segment->index;
    }
    for (const TimeSlice *slice = slices; slice < slices + count; slice++) {
        tally_add(&coverage->calls, (Tally){slice->type == SLICE_CALL, slice->duration});
        coverage->wall += slice->busy + slice->gap;
    }
    return true;
}

// Lines are dropped, doubled and replaced by restarts and markers.
static Text mangle(const Generator *generator, uint64_t seed) {
    Text log = {0};
    uint32_t rarity = 5U << random_below(&seed, 9);
    for (Slice rest = text_slice(&generator->log); rest.length;) {
        Slice line = slice_take(&rest, '\n');
        uint32_t harm = random_below(&seed, 4 * rarity);
        static const char *const instead[] = {
            "", "PASS\n", "LAYER\n", "onednn_verbose,v1,info,oneDNN v3.7.0 (commit N/A)\n"};
        if (harm < COUNT_OF(instead))
            text_add(&log, instead[harm]);
        for (int copies = harm == 4 ? 2 : harm > 4; copies; copies--)
            text_printf(&log, "%.*s\n", SLICE_ARGS(line));
    }
    return log;
}

START_TEST(segments_cover_every_call_and_all_the_time) {
    Generator generator = generator_new((uint64_t)_i);
    Text log = mangle(&generator, (uint64_t)_i);
    Trace *trace = trace_new(1000);
    BuildOptions options = {.keep_calls = true,
                            .pass_marker = _i % 3 ? NULL : regex_new("PASS", "", trace->failure),
                            .layer_marker = _i % 5 ? NULL : regex_new("LAYER", "", trace->failure)};
    Builder *builder = builder_new(trace, &options);
    ck_assert(builder_begin_file(builder, "test") && builder_feed(builder, text_slice(&log)));
    builder_end_file(builder, INPUT_WHOLE);
    Profile *profile =
        profile_new(trace, (ProfileOptions){.layers_hint = (size_t)(_i % 4 ? 0 : _i % 7)});
    const Structure *structure = profile->main;
    Covering coverage = {0};
    walk(&structure->route, WITH_SAMPLES, cover_calls, &coverage);
    Tally parts = structure->setup;
    tally_add(&parts, structure->unexplained);
    for (size_t i = 0; i < structure->patterns.count; i++)
        tally_add(&parts, structure->patterns.items[i].logged);
    ck_assert_mem_eq(&coverage.calls, &structure->stream->logged, sizeof(Tally));
    ck_assert_mem_eq(&parts, &structure->stream->logged, sizeof(Tally));
    ck_assert_int_eq(coverage.wall, structure->stream->elapsed);
    profile_free(profile);
    builder_free(builder);
    regex_free(options.pass_marker);
    regex_free(options.layer_marker);
    trace_free(trace);
    text_free(&log);
    generator_free(&generator);
}
END_TEST

START_TEST(noise_has_no_passes) {
    Generator generator = {.seed = (uint64_t)_i};
    for (int i = 0; i < 20000; i++)
        generate_linear(&generator, 8, 1 + random_below(&generator.seed, _i ? 3000 : 12), 7);
    Trace *trace = trace_of(generator.log.data);
    Profile *profile = profile_new(trace, (ProfileOptions){.layers_hint = 0});
    ck_assert_double_nan(structure_passes(profile->main));
    profile_free(profile);
    trace_free(trace);
    generator_free(&generator);
}
END_TEST

TCase *structure_tests(void) {
    TCase *tests = tcase_create("structure");
    tcase_add_loop_test(tests, a_generated_model_is_recovered, 0, 700);
    tcase_add_loop_test(tests, segments_cover_every_call_and_all_the_time, 0, 300);
    tcase_add_loop_test(tests, noise_has_no_passes, 0, 2);
    return tests;
}

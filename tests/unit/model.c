#include "model/calibrate/calibrate.h"
#include "model/models.h"
#include "model/presets.h"
#include "model/synthetic.h"
#include "model/tiling.h"
#include "suites.h"

START_TEST(the_search_finds_the_best_of_all_tilings) {
    uint64_t seed = (uint64_t)_i;
    Machine machine;
    preset_find(&machine, "tiled-npu", NAN);
    Gemm gemm = {1 + random_below(&seed, 3000), 64 << random_below(&seed, 8),
                 1 + random_below(&seed, 3000)};
    double best = INFINITY;
    for (int rows = 1; rows <= 200; rows++) {
        for (int columns = 1; columns <= 200; columns++) {
            Tiling tiling = tiling_evaluate(&machine, gemm, rows, columns, STATIONARY_EITHER);
            best = tiling.fits ? fmin(best, tiling.total) : best;
        }
    }
    Tiling found = tiling_search(&machine, gemm, STATIONARY_EITHER);
    ck_assert_double_eq(found.total, best);
    ck_assert_double_le(found.utilization, 1);
}
END_TEST

START_TEST(no_prediction_beats_its_bound) {
    uint64_t seed = (uint64_t)_i;
    Machine machine;
    ck_assert(preset_find(
        &machine, label_printf("%.*s", SLICE_ARGS(slice_word_at(PRESET_NAMES, (size_t)_i))).text,
        1 + random_below(&seed, 64)));
    Catalog catalog = {0};
    for (int i = 0; i < 40; i++) {
        double rows = 1 << random_below(&seed, 13);
        double width = 1 + random_below(&seed, 5000);
        const Op *op = i % 2 ? synthetic_matmul(&catalog, 1 + i % 3, rows, width, 768)
                             : synthetic_vector_op(&catalog, i % 4 ? "gelu" : "softmax",
                                                   label_printf("%.0fx%.0f", rows, width).text);
        Estimate warm = estimate_op(&machine, op, (Conditions){0});
        ck_assert(warm.bound > 0 && warm.bound <= warm.predicted);
        ck_assert_double_eq(estimate_op(&machine, op, (Conditions){.cold_weights = 1}).bound,
                            warm.bound);
    }
    catalog_free(&catalog);
}
END_TEST

// A kernel that skipped work would give a wrong rate.
START_TEST(kernels_do_the_work_they_are_credited_with) {
    enum { FLOATS = KERNEL_GRAIN };
    static _Alignas(64) float values[FLOATS];
    static _Alignas(64) float out[FLOATS];
    uint64_t seed = 1;
    double sum = 0;
    for (size_t i = 0; i < FLOATS; i++)
        values[i] = (float)random_below(&seed, 64) / 8 - 4;
    for (size_t i = 0; i < KERNEL_GRAIN; i++)
        sum += values[i];
    for (Slice names = slice_of(KERNEL_NAMES); names.length;) {
        const Kernels *kernels = kernels_find(slice_take(&names, ' '));
        if (!kernels)
            continue;
        ck_assert_double_eq(kernels->sum(values, KERNEL_GRAIN), sum);
        kernels->scale(out, values, KERNEL_GRAIN, 2);
        ck_assert_float_eq(out[KERNEL_GRAIN - 1], 2 * values[KERNEL_GRAIN - 1]);
    }
}
END_TEST

TCase *model_tests(void) {
    TCase *tests = tcase_create("model");
    tcase_add_loop_test(tests, the_search_finds_the_best_of_all_tilings, 0, 6);
    tcase_add_loop_test(tests, no_prediction_beats_its_bound, 0, 12);
    tcase_add_test(tests, kernels_do_the_work_they_are_credited_with);
    return tests;
}

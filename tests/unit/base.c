#include "base/regression.h"
#include "base/spread.h"
#include "base/stats.h"
#include "input/utf16.h"
#include "suites.h"

START_TEST(quantiles_stay_within_their_stated_error) {
    enum { MOST = 5000 };
    static double values[MOST];
    uint64_t seed = (uint64_t)_i;
    size_t count = 1 + random_below(&seed, _i % 2 ? MOST : 2 * SKETCH_EXACT);
    Sketch halves[2] = {{0}};
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)random_below(&seed, 1000000) << random_below(&seed, 20);
        values[i] = (double)value;
        sketch_add(&halves[random_below(&seed, 3) == 0], value);
    }
    sketch_merge(&halves[1], &halves[0]);
    ck_assert_uint_eq(halves[1].count, count);
    for (int percent = 0; percent <= 100; percent += 5) {
        double exact = stats_quantile(values, count, percent / 100.0);
        ck_assert_double_le(fabs(sketch_quantile(&halves[1], percent / 100.0) - exact),
                            count <= SKETCH_EXACT ? 0 : 0.008 * exact);
    }
    ck_assert_double_eq((double)halves[1].min, values[0]);
    ck_assert_double_eq((double)halves[1].max, values[count - 1]);
    sketch_free(&halves[0]);
    sketch_free(&halves[1]);
}
END_TEST

// t = 2.776 with 4 degrees of freedom, and t = 4.032 with 5, are the tables' 5% and 1% points.
START_TEST(t_test_agrees_with_the_tables) {
    double shift = 2.776 * sqrt(2.0 / 3);
    ck_assert_double_eq_tol(
        stats_welch_test((double[]){-1, 0, 1}, 3, (double[]){shift - 1, shift, shift + 1}, 3)
            .p_value,
        0.05, 1e-4);
    // A quiet side does not vouch for a noisy one: 2 values have one degree of freedom.
    WelchTest uneven =
        stats_welch_test((double[]){0, 0, 0, 0, 0, 0}, 6, (double[]){11.706, 13.706}, 2);
    ck_assert_double_eq_tol(uneven.p_value, 0.05, 1e-4);
    ck_assert_double_eq_tol(stats_t_critical(0.01, 5), 4.032, 0.02);
}
END_TEST

// Looks after every value, as compare does.
static bool ever_excludes_zero(uint64_t *seed, double mean) {
    double values[30];
    for (size_t count = 1; count <= COUNT_OF(values); count++) {
        double radius = sqrt(-2 * log((random_below(seed, 1000000) + 1) / 1e6));
        values[count - 1] = mean + radius * cos(random_below(seed, 1000000) * 2e-6 * M_PI);
        Interval interval = stats_running_interval(values, count, 0.05);
        if (fabs(interval.mean) > interval.margin)
            return true;
    }
    return false;
}

START_TEST(a_running_interval_keeps_its_risk_under_repeated_looks) {
    uint64_t seed = 1;
    int false_alarms = 0;
    int found = 0;
    for (int trial = 0; trial < 2000; trial++) {
        false_alarms += ever_excludes_zero(&seed, 0);
        found += ever_excludes_zero(&seed, 1);
    }
    ck_assert(false_alarms > 10 && false_alarms <= 100);
    ck_assert_int_gt(found, 1800);
}
END_TEST

START_TEST(regression_resists_noise_and_outliers_and_falls_back_on_the_median) {
    enum { COUNT = 41 };
    float axis[COUNT];
    const float *places[COUNT];
    double weights[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        axis[i] = (float)i / 20;
        places[i] = &axis[i];
        weights[i] = axis[i] + (i % 2 ? 0.2 : -0.2);
    }
    weights[31] += 3;
    double median = regression_fit(places, 1, weights, COUNT, 0.25, 0.2);
    static const float asked[][2] = {{0.5F, 0.5F}, {1.55F, 1.55F}, {30, 1}};
    for (size_t at = 0; at < COUNT_OF(asked); at++) {
        double estimate = median;
        for (size_t i = 0; i < COUNT; i++)
            estimate += weights[i] * regression_likeness(asked[at], places[i], 1);
        ck_assert_double_eq_tol(estimate, asked[at][1], 0.05);
    }
}
END_TEST

START_TEST(any_dozen_consecutive_numbers_reach_each_quarter_of_the_order) {
    enum { DOZEN = 12, QUARTERS = 4 };
    size_t count = 30 + 64 * (size_t)_i;
    AUTO_FREE size_t *order = spread_order(count);
    AUTO_FREE unsigned *quarter_bits = alloc_zeroed(count, sizeof *quarter_bits);
    for (size_t step = 0; step < count; step++) {
        ck_assert_uint_eq(quarter_bits[order[step]], 0);
        quarter_bits[order[step]] = 1U << (QUARTERS * step / count);
    }
    for (size_t first = 0; first + DOZEN <= count; first++) {
        unsigned reached = 0;
        for (size_t number = first; number < first + DOZEN; number++)
            reached |= quarter_bits[number];
        ck_assert_uint_eq(reached, (1U << QUARTERS) - 1);
    }
}
END_TEST

START_TEST(foreign_bytes_become_printable) {
    Text text = {0};
    text_append_printable(&text, slice_of("a\x1b[2J \xc3\xa9 \xff \xc2\x9b \xe2\x80\xae \xe2\x82"));
    ck_assert_str_eq(text.data, "a?[2J \xc3\xa9 ? ?? ??? ??");
    text_free(&text);
}
END_TEST

START_TEST(labels_have_three_digits) {
    ck_assert_str_eq(duration_label(6173e6).text, "6.173 s");
    ck_assert_str_eq(duration_label(99.96e6).text, "100 ms");
    ck_assert_str_eq(duration_label(1234).text, "1.23 us");
    ck_assert_str_eq(duration_label(NAN).text, "-");
    ck_assert_str_eq(percent_label(-1e-4).text, "0.0%");
    ck_assert_str_eq(signed_percent_label(-1e-4).text, "+0.0%");
    ck_assert_str_eq(signed_percent_label(-1e-3).text, "-0.1%");
    ck_assert_str_eq(count_label(2, "pass").text, "2 passes");
}
END_TEST

START_TEST(utf16_survives_any_cut) {
    static const char encoded[] = "\xff\xfeh\0\xe9\0\x3d\xd8\x00\xde!";
    Utf16 utf16 = {0};
    Text decoded = {0};
    for (size_t i = 0; i < sizeof encoded; i++) {
        Slice bytes = {encoded + i, 1};
        ck_assert(utf16_convert(&utf16, &bytes, i + 1 == sizeof encoded));
        text_append(&decoded, bytes);
    }
    ck_assert_str_eq(decoded.data, "h\xc3\xa9\xf0\x9f\x98\x80!");
    text_free(&decoded);
    utf16_free(&utf16);
}
END_TEST

TCase *base_tests(void) {
    TCase *tests = tcase_create("base");
    tcase_add_loop_test(tests, quantiles_stay_within_their_stated_error, 0, 20);
    tcase_add_test(tests, t_test_agrees_with_the_tables);
    tcase_add_test(tests, a_running_interval_keeps_its_risk_under_repeated_looks);
    tcase_add_test(tests, regression_resists_noise_and_outliers_and_falls_back_on_the_median);
    tcase_add_loop_test(tests, any_dozen_consecutive_numbers_reach_each_quarter_of_the_order, 0,
                        25);
    tcase_add_test(tests, foreign_bytes_become_printable);
    tcase_add_test(tests, labels_have_three_digits);
    tcase_add_test(tests, utf16_survives_any_cut);
    return tests;
}

#include "suites.h"

Trace *trace_in_steps(Slice log, size_t step) {
    Trace *trace = trace_new(100000);
    Builder *builder = builder_new(trace, &(BuildOptions){.keep_calls = true});
    builder_begin_file(builder, "test");
    while (log.length) {
        // A copy of just this size lets ASan see a read past the slice.
        size_t length = log.length < step ? log.length : step;
        char *copy = alloc_copy(log.data, length, 1);
        builder_feed(builder, (Slice){copy, length});
        free(copy);
        log = slice_after(log, length);
    }
    builder_end_file(builder, INPUT_WHOLE);
    builder_free(builder);
    return trace;
}

Trace *trace_of(const char *log) {
    return trace_in_steps(slice_of(log), SIZE_MAX);
}

uint32_t random_below(uint64_t *state, uint32_t limit) {
    *state = hash_combine(*state, 1);
    return (uint32_t)(*state % limit);
}

int main(void) {
    TCase *cases[] = {base_tests(),      parser_tests(), cost_tests(),  trace_tests(),
                      structure_tests(), model_tests(),  record_tests()};
    Suite *suite = suite_create("dnnlens");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tcase_set_timeout(cases[i], 120);
        suite_add_tcase(suite, cases[i]);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}

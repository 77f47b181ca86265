#include "parse/chatter.h"
#include "suites.h"

#define SGEMM "MKL_VERBOSE SGEMM(T,N,4,8,16,0x1,0x2,16,0x3,16,0x4,0x5,4) "

static const struct {
    const char *log;
    uint64_t calls;
    int64_t ns;
    uint64_t damaged;
} CASES[] = {
    {MATMUL "0.5", 1, 500000, 0},
    {MATMUL "9.4e-05\n", 1, 94, 0},
    {MATMUL "0.000976562\r\n", 1, 977, 0},
    {MATMUL "2,23511\n", 1, 2235110, 0},
    {MATMUL "9,4e-05\n", 1, 94, 0},
    {MATMUL "**21.5**\n", 1, 21500000, 0},
    {MATMUL "0.5,,,\n", 1, 500000, 0},
    {"| `" MATMUL "0.5` |\n", 1, 500000, 0},
    {"\"" MATMUL "0.5\\n\",\n", 1, 500000, 0},
    {"\x1b[01;31m\x1b[Konednn_verbose\x1b[m\x1b[K,v1," MATMUL_BODY "0.5\n", 1, 500000, 0},
    {MATMUL "0.5 4/10 [00:01<00:02, 3.1it/s] " MATMUL "0.25", 2, 750000, 0},
    {"onednn_verbose,v1,1700000000000,250000," MATMUL_BODY "0,5\n", 1, 500000, 0},
    {"onednn_verbose,exec,cpu,eltwise,jit,undef,data_f32::blocked:ab:f0,,,1x3,072x1,024,0.5\n", 1,
     500000, 0},
    {"onednn_verbose,v1,primitive,exec,unknown primitive info,0.5\n", 1, 500000, 0},
    {"onednn_verbose,v2,primitive,exec,cpu,novelty,jit,undef,,,,4x4,0.5\n", 1, 500000, 0},
    {"onednn_verbose,v2,primitive,exec,cpu,novelty,jit,its,own,fields,0.5\n", 1, 500000, 0},
    {"dnnl_verbose,exec,gpu,zero_pad,ocl:ref,f16:p:blocked:aB16b:f0,1x20,0.1\n" MATMUL "0.5\n", 1,
     500000, 0},
    {"onednn_verbose,v1,graph,exec,cpu,MatMul(a,b),3,inputs:{0:f32:1,2},outputs:{1:f32:2},0.1\n"
     "onednn_verbose,v1,graph,exec,cpu,7,matmul_post_ops,a,b,,in0_f32:0:strided:undef:2x2:2s1,fpm:"
     "strict,k,dnnl_backend,0.5\n",
     1, 500000, 0},
    {"onednn_verbose,graph,exec,cpu,7,misc_post_ops,a,,in0_f32:0:strided:undef:2:1,fpm:strict,dnnl_"
     "backend,0.5,10,20,30,40\n",
     1, 500000, 0},
    {SGEMM "640ns CNR:OFF\n" SGEMM "1,25ms\n" SGEMM "2.00s\n", 3, 2001250640, 0},
    {"set MKL_VERBOSE to 1, and read onednn_verbose.log\n", 0, 0, 0},

    // Wrapped.
    {MATMUL "14\n8.134\n", 1, 148134000, 0},
    {MATMUL "0.\n25\n", 1, 250000, 0},
    {MATMUL "\n0.25\n", 1, 250000, 0},
    {SGEMM "5.86m\ns CNR:OFF\n", 1, 5860000, 0},
    // The program's own number is not the rest of a time.
    {MATMUL "0.5\n42\n", 1, 500000, 0},
    {MATMUL "0.123456\n7\n", 1, 123456, 0},

    // Damaged.
    {MATMUL "\n" MATMUL "0.5\n", 1, 500000, 1},
    {MATMUL "0.5" MATMUL "0.25\n", 1, 250000, 1},
    {MATMUL "9.4e-0\n", 0, 0, 1},
    {MATMUL "nan\n" MATMUL "-4\n" MATMUL "1e999\n" MATMUL "99999999999\n", 0, 0, 4},
    {MATMUL "\n42 tokens\n", 0, 0, 1},
    {"onednn_verbose,v1,primitive,exec,cpu,matmul,jit,undef," F32_TENSORS ",,,\nstep 3,0.5\n", 0, 0,
     1},
    {"onednn_verbose,v1,primitive,exec,cpu,matmul,jit," F32_TENSORS ",,,8x16:16x4,0.5\n", 0, 0, 1},
    {"onednn_verbose,v1,primitive,exec,gpu,matmul,jit,undef," F32_TENSORS ",,,8x16:16x4\n", 0, 0,
     1},
    {"onednn_verbose,v1,17000\n", 0, 0, 1},
    {"MKL_VERBOSE SGEMM(T,N,4\nall done (ok) 5s\n", 0, 0, 1},
    {"f32::blocked:ab::f0,,,8x16:16x4,0.5\n" MATMUL "0.5\n", 1, 500000, 1},
};

START_TEST(records_are_read_or_named_as_damaged) {
    for (size_t step = 1; step < 1000; step *= 31) {
        Trace *trace = trace_in_steps(slice_of(CASES[_i].log), step);
        ck_assert_uint_eq(trace_logged(trace).calls, CASES[_i].calls);
        ck_assert_int_eq(trace_logged(trace).ns, CASES[_i].ns);
        ck_assert_uint_eq(trace->damaged, CASES[_i].damaged);
        trace_free(trace);
    }
}
END_TEST

static uint64_t fingerprint(const Trace *trace) {
    uint64_t hash = hash_combine(trace->damaged, trace->lines);
    for (size_t id = 0; id < trace_op_count(trace); id++) {
        const OpTotals *totals = &trace->totals.items[id];
        hash = hash_combine(hash, hash_slice(slice_of(trace_op(trace, id)->shape)));
        hash = hash_combine(hash_combine(hash, (uint64_t)totals->time.total), totals->last_line);
    }
    Event calls[EVENTS_PER_BLOCK];
    for (size_t at = events_read_block(&trace->threads.items[0]->events, 0, calls, trace->failure);
         at-- > 0;)
        hash = hash_combine(hash_combine(hash, calls[at].weights), (uint64_t)calls[at].start);
    return hash_combine(hash, (uint64_t)trace_elapsed(trace));
}

static void add_mkl_line(Text *log, uint64_t *seed, unsigned line) {
    static const char *const units[] = {"us", "us", "ms", "s"};
    static const char *const tails[] = {" TID:0  NThr:2", " TID:1  NThr:1", ""};
    text_printf(
        log, "MKL_VERBOSE SGEMM(T,N,4,%u,16,0x7f,0x%x,16,0x3,16,0x4,0x5,4) %u.%02u%s CNR:OFF%s",
        8 + random_below(seed, 2), random_below(seed, 300), random_below(seed, 9),
        random_below(seed, 100), units[random_below(seed, 4)], tails[random_below(seed, 3)]);
    if (random_below(seed, 2))
        text_printf(log, " Seen:17000000%05u.%03u", line * 50, random_below(seed, 1000));
    text_add(log, line % 7 ? "\n" : "\r\n");
}

static void add_op_record(Text *log, uint64_t *seed, unsigned line) {
    static const char *const ends[] = {"\n", "\n", "\n", "\n", "\r\n", ",\n", "6\n"};
    text_printf(log,
                "dnnlens_verbose,v2,op,17000000%05u.%06u,%u.%06u,%u,%u,mkl,sgemm,,f32:f32:f32,"
                "ab:ba:ab,%ux16:16x4%s",
                line * 50, random_below(seed, 1000000), random_below(seed, 12),
                random_below(seed, 1000000), random_below(seed, 3), random_below(seed, 70000),
                8 + random_below(seed, 2), ends[random_below(seed, COUNT_OF(ends))]);
}

// Long slices go through the fast readers and single bytes do not, so this also ties the two
// together.
START_TEST(splitting_the_input_anywhere_changes_nothing) {
    uint64_t seed = (uint64_t)_i;
    Text log = {0};
    for (unsigned line = 0; line < 120; line++) {
        static const char *const prefixes[] = {"", "", "", "[1,0]<stdout>:", "12:00:01 "};
        if (line && random_below(&seed, 3) == 0) {
            text_printf(&log, "%s\n", CASES[random_below(&seed, COUNT_OF(CASES))].log);
        } else if (line && _i % 2 && random_below(&seed, 4)) {
            (_i % 4 == 1 ? add_mkl_line : add_op_record)(&log, &seed, line);
        } else {
            text_printf(&log, "%sonednn_verbose,v1,17000000%05u.%06u," MATMUL_BODY "%g%s",
                        prefixes[random_below(&seed, COUNT_OF(prefixes))], line * 50,
                        random_below(&seed, 1000000),
                        random_below(&seed, 1000000) / pow(10, 4 + random_below(&seed, 7)),
                        line % 7 ? "\n" : "\r\n");
        }
    }
    Trace *whole = trace_of(log.data);
    ck_assert_uint_gt(trace_logged(whole).calls, 20);
    for (size_t step = 1; step < log.length; step += 1 + step / 3) {
        Trace *split = trace_in_steps(text_slice(&log), step);
        ck_assert_uint_eq(fingerprint(split), fingerprint(whole));
        trace_free(split);
    }
    trace_free(whole);
    text_free(&log);
}
END_TEST

START_TEST(a_record_over_the_limit_is_skipped) {
    Text log = {0};
    text_add(&log, "onednn_verbose,v1,primitive,exec,cpu,matmul,");
    while (log.length < 1100000)
        text_add(&log, "a long kernel name ");
    text_add(&log, ",undef,,,,8x16:16x4,0.5 " MATMUL "0.25\n");
    Trace *trace = trace_in_steps(text_slice(&log), _i ? 4099 : SIZE_MAX);
    ck_assert_int_eq(trace_logged(trace).ns, 250000);
    ck_assert_uint_eq(trace->damaged, 1);
    trace_free(trace);
    text_free(&log);
}
END_TEST

#define MENTIONS "{\"saw\":\"" MATMUL "0.5\"}\nsee onednn_verbose,v1,primitive,exec here\n"

START_TEST(a_programs_own_output_passes_the_filter) {
    Slice output = slice_of("one\n40%|##" MATMUL "0.5\n" SGEMM
                            "1us\nset MKL_VERBOSE to 1\n" MENTIONS "Name? on");
    Chatter chatter = {0};
    Text own = {0};
    for (size_t step = (size_t)_i; output.length; output = slice_after(output, step)) {
        step = output.length < step ? output.length : step;
        chatter_filter(&chatter, (Slice){output.data, step}, &own);
    }
    chatter_release(&chatter, true, &own);
    text_free(&chatter.undecided);
    ck_assert_str_eq(own.data, "one\n40%|##set MKL_VERBOSE to 1\n" MENTIONS "Name? on");
    text_free(&own);
}
END_TEST

TCase *parser_tests(void) {
    TCase *tests = tcase_create("parser");
    tcase_add_loop_test(tests, records_are_read_or_named_as_damaged, 0, COUNT_OF(CASES));
    tcase_add_loop_test(tests, splitting_the_input_anywhere_changes_nothing, 0, 20);
    tcase_add_loop_test(tests, a_record_over_the_limit_is_skipped, 0, 2);
    tcase_add_loop_test(tests, a_programs_own_output_passes_the_filter, 1, 8);
    return tests;
}

#include "suites.h"

#define AT(ms) "onednn_verbose,v1,17000000" ms ".000000," MATMUL_BODY
#define HEADER "onednn_verbose,v1,info,oneDNN v3.7.0 (commit N/A)\n"
#define SGEMM(time, thread, threads)                                                               \
    "MKL_VERBOSE SGEMM(T,N,4,8,16,0x1,0x2,16,0x3,16,0x4,0x5,4) " time " CNR:OFF TID:" thread       \
    "  NThr:" threads "\n"
#define INNER(shape)                                                                               \
    "onednn_verbose,v1,primitive,exec,cpu,matmul,jit,undef," F32_TENSORS                           \
    ",attr-scratchpad:user,," shape ","
#define PARTITION(kernel)                                                                          \
    "graph,exec,cpu,1,sdp,a,,in0_f32:0:strided:undef:2:1,fpm:strict," kernel ",dnnl_backend,"

// In ms; a span of -1 is unknown.
static const struct {
    const char *log;
    uint64_t calls;
    double busy;
    double span;
} TIMES[] = {
    {AT("00000") "1\n" AT("00005") "1\n", 2, 2, 6},
    {AT("00001") "1\n" AT("00003") "1\n" AT("00000") "5\n", 3, 5, 5},
    {AT("00010") "1\n" AT("00000") "2\n" AT("00001") "2\n", 3, 4, 11},
    {HEADER AT("00000") "1\n" AT("00002") "1\n" HEADER AT("90000") "1\n", 3, 3, 4},
    {AT("90000") "1\n" AT("90002") "1\n" AT("00000") "1\n", 3, 3, 4},
    {MATMUL "1\n" MATMUL "2\n", 2, 3, -1},
    {SGEMM("2.00ms", "0", "2") AT("00000") "1\n" SGEMM("3.00ms", "0", "2") AT("00009") "1\n", 4, 7,
     12},
    {SGEMM("2.00ms", "0", "1") SGEMM("3.00ms", "1", "1") SGEMM("2.00ms", "0", "1")
         SGEMM("1.00ms", "0", "2"),
     4, 5, -1},
    {SGEMM("1.00ms", "0", "2")
         SGEMM("2.00ms", "0",
               "2") "onednn_verbose,exec,cpu,inner_product,gemm:blas,undef,,,,mb8ic16oc4,2.5\n",
     2, 3.5, -1},
    {AT("00000") "1\n" AT("00003") "1\n" AT(
         "00003") "2\nonednn_verbose,v1,1700000000002.000000," PARTITION("k") "4\n",
     2, 5, 6},
    {INNER("2x2:2x2") "3\n" INNER("2x2:2x2") "1\nonednn_verbose,v1," PARTITION("k") "2\n", 2, 5,
     -1},
    {INNER("9x9:9x9") "1\n" INNER("2x2:2x2") "2\n" INNER(
         "2x2:2x2") "2\nonednn_verbose,v1," PARTITION("sdp_decomp_kernel_t") "3\n",
     2, 4, -1},
};

START_TEST(nothing_counts_twice) {
    Trace *trace = trace_of(TIMES[_i].log);
    ck_assert_uint_eq(trace_logged(trace).calls, TIMES[_i].calls);
    ck_assert_double_eq(trace_busy(trace) / NS_PER_MS, TIMES[_i].busy);
    ck_assert_double_eq(isnan(trace_span(trace)) ? -1 : trace_span(trace) / NS_PER_MS,
                        TIMES[_i].span);
    trace_free(trace);
}
END_TEST

static Call random_call(uint64_t *seed, const Call *before) {
    bool extreme = random_below(seed, 20) == 0;
    return (Call){
        .start =
            before->start + ((int64_t)random_below(seed, 2000) - 900) * (extreme ? 99999999 : 1),
        .duration = (int64_t)random_below(seed, 1000) * (extreme ? 999999999 : 1),
        .line = before->line + random_below(seed, extreme ? 200000 : 3),
        .op = random_below(seed, MAX_OP_ID),
        .weights = (uint16_t)random_below(seed, 65536),
        .flags = (uint8_t)random_below(seed, 16),
    };
}

START_TEST(calls_come_back_from_the_temporary_file) {
    enum { BLOCKS = 150 };
    Spool spool = {0};
    CallList list = {.spool = &spool};
    Error error = {0};
    Call *calls = alloc_zeroed((size_t)BLOCKS * CALLS_PER_BLOCK, sizeof *calls);
    uint64_t seed = 1;
    for (size_t i = 1; i < (size_t)BLOCKS * CALLS_PER_BLOCK; i++)
        calls[i] = random_call(&seed, &calls[i - 1]);
    for (size_t block = 0; block < BLOCKS; block++)
        ck_assert(
            calls_append_block(&list, calls + block * CALLS_PER_BLOCK, CALLS_PER_BLOCK, &error));
    ck_assert_uint_gt(spool.written, 0);
    for (size_t block = BLOCKS; block-- > 0;) {
        Call read[CALLS_PER_BLOCK];
        ck_assert_uint_eq(calls_read_block(&list, block, read, &error), CALLS_PER_BLOCK);
        ck_assert_mem_eq(read, calls + block * CALLS_PER_BLOCK, sizeof read);
    }
    free(calls);
    free(list.blocks.items);
    spool_free(&spool);
}
END_TEST

TCase *trace_tests(void) {
    TCase *tests = tcase_create("trace");
    tcase_add_loop_test(tests, nothing_counts_twice, 0, COUNT_OF(TIMES));
    tcase_add_test(tests, calls_come_back_from_the_temporary_file);
    return tests;
}

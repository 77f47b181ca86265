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
    ck_assert_double_eq(isnan(trace_elapsed(trace)) ? -1 : trace_elapsed(trace) / NS_PER_MS,
                        TIMES[_i].span);
    trace_free(trace);
}
END_TEST

// Threads of several processes work at random. Each line is written when its call ends.
typedef struct {
    int64_t start; // in us
    int64_t end;
    unsigned rank;
    bool stamped;
} Work;

static int by_end(const void *a, const void *b) {
    return ORDER(((const Work *)a)->end, ((const Work *)b)->end);
}

enum { WORKS = 3000, LONGEST_US = 4000000 };

static void plan_work(Work *works, uint64_t *seed, unsigned ranks, bool some_unstamped) {
    int64_t free_at[8] = {0};
    unsigned threads = 1 + random_below(seed, 8);
    for (size_t i = 0; i < WORKS; i++) {
        unsigned thread = random_below(seed, threads);
        int64_t start = free_at[thread] + random_below(seed, 300);
        free_at[thread] = start + 1 + random_below(seed, random_below(seed, 500) ? 200 : 100000);
        works[i] = (Work){start, free_at[thread], thread % ranks,
                          !some_unstamped || random_below(seed, 2)};
    }
    array_sort(works, WORKS, sizeof *works, by_end);
    for (size_t i = 0; i < WORKS; i++)
        works[i].stamped |= i < 16 || i >= WORKS - 64;
}

static Trace *read_work(const Work *works, unsigned ranks, bool torn) {
    Trace *trace = trace_new(1000);
    Builder *builder = builder_new(trace, &(BuildOptions){0});
    for (unsigned rank = 0; rank < ranks; rank++) {
        Text log = {0};
        for (const Work *work = works; work < works + WORKS; work++) {
            double ms = (double)(work->end - work->start) / 1e3;
            if (work->rank == rank && work->stamped)
                text_printf(&log, "onednn_verbose,v1,%.3f," MATMUL_BODY "%g\n",
                            1.7e12 + (double)work->start / 1e3, ms);
            else if (work->rank == rank)
                text_printf(&log, SGEMM("%.0fus", "0", "2"), ms * 1e3);
            if (torn && work->rank == rank && work->stamped && work - works == WORKS - 60)
                text_printf(&log,
                            "onednn_verbose,v1,170\nonednn_verbose,v1,%.3f," MATMUL_BODY "708008\n",
                            1.7e12 + (double)work->end / 1e3);
        }
        builder_begin_file(builder, "rank");
        builder_feed(builder, text_slice(&log));
        builder_end_file(builder, INPUT_WHOLE);
        text_free(&log);
    }
    builder_free(builder);
    return trace;
}

START_TEST(time_is_never_invented) {
    uint64_t seed = (uint64_t)_i;
    unsigned ranks = _i % 4 == 3 ? 2 : 1;
    bool some_unstamped = _i % 4 == 2;
    Work *works = alloc_zeroed(WORKS, sizeof *works);
    plan_work(works, &seed, ranks, some_unstamped);
    char *busy = alloc_zeroed(LONGEST_US, 1);
    int64_t first = INT64_MAX;
    double covered = 0;
    for (const Work *work = works; work < works + WORKS; work++) {
        first = work->start < first ? work->start : first;
        for (int64_t us = work->start; us < work->end; busy[us++] = 1)
            covered += !busy[us];
    }
    Trace *trace = read_work(works, ranks, _i % 4 == 1);
    double span = (double)(works[WORKS - 1].end - first) * NS_PER_US;
    ck_assert_uint_eq(trace_logged(trace).calls, WORKS);
    ck_assert_double_eq_tol(trace_elapsed(trace), span, span / 1000);
    ck_assert_double_le(trace_busy(trace), trace_elapsed(trace));
    if (ranks == 1 && !some_unstamped)
        ck_assert_double_eq_tol(trace_busy(trace), covered * NS_PER_US, span / 100);
    trace_free(trace);
    free(busy);
    free(works);
}
END_TEST

static Event random_call(uint64_t *seed, const Event *before) {
    bool extreme = random_below(seed, 20) == 0;
    return (Event){
        .start =
            before->start + ((int64_t)random_below(seed, 2000) - 900) * (extreme ? 99999999 : 1),
        .duration = (int64_t)random_below(seed, 1000) * (extreme ? 999999999 : 1),
        .line = before->line + random_below(seed, extreme ? 200000 : 3),
        .op = random_below(seed, MAX_OP_ID),
        .weights = (uint16_t)random_below(seed, 65536),
        .flags = (uint8_t)random_below(seed, 64),
    };
}

START_TEST(calls_come_back_from_the_temporary_file) {
    enum { BLOCKS = 150 };
    Spool spool = {0};
    EventList list = {.spool = &spool};
    Error error = {0};
    Event *calls = alloc_zeroed((size_t)BLOCKS * EVENTS_PER_BLOCK, sizeof *calls);
    uint64_t seed = 1;
    for (size_t i = 1; i < (size_t)BLOCKS * EVENTS_PER_BLOCK; i++)
        calls[i] = random_call(&seed, &calls[i - 1]);
    for (size_t block = 0; block < BLOCKS; block++)
        ck_assert(
            events_append_block(&list, calls + block * EVENTS_PER_BLOCK, EVENTS_PER_BLOCK, &error));
    ck_assert_uint_gt(spool.written, 0);
    for (size_t block = BLOCKS; block-- > 0;) {
        Event read[EVENTS_PER_BLOCK];
        ck_assert_uint_eq(events_read_block(&list, block, read, &error), EVENTS_PER_BLOCK);
        ck_assert_mem_eq(read, calls + block * EVENTS_PER_BLOCK, sizeof read);
    }
    free(calls);
    free(list.blocks.items);
    spool_free(&spool);
}
END_TEST

TCase *trace_tests(void) {
    TCase *tests = tcase_create("trace");
    tcase_add_loop_test(tests, nothing_counts_twice, 0, COUNT_OF(TIMES));
    tcase_add_loop_test(tests, time_is_never_invented, 0, 60);
    tcase_add_test(tests, calls_come_back_from_the_temporary_file);
    return tests;
}

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/temporary.h"
#include "record/activity.h"
#include "record/cpus.h"
#include "record/payload.h"
#include "record/transcript.h"
#include "suites.h"

// The thread stands at the third byte of the code.
static const struct {
    uint8_t code[16];
    bool cx_is_ip;
    bool resumes;
    bool in_kernel;
    FunctionMode place;
} TICKS[] = {
    {"\x90\x90\xc6\x00\x01", false, false, false, MODE_RUN},          // a store
    {"\x90\x90\xc6\x00\x01", false, true, true, MODE_FAULT},          // its fault
    {"\x90\x90\xc6\x00\x01", false, true, false, MODE_FAULT},         // the way back from that
    {"\x90\x90\xf3\x0f\x11\x00", false, true, false, MODE_FAULT},     // movss has rep's prefix
    {"\x90\x90\xc4\xe2\x7d\x18\x00", false, true, false, MODE_FAULT}, // vbroadcastss
    {"\x90\x90\xf3\xa4", false, true, false, MODE_RUN},               // rep movsb
    {"\x90\x90\xf3\x48\xab", false, true, false, MODE_RUN},           // rep stosq
    {"\x90\x90\xc4\xe2\x7b\x4b\x04", false, true, false, MODE_RUN},   // tileloadd
    {"\x0f\x05\xc3", true, false, true, MODE_CALL},                   // a system call
    {"\x0f\x05\xc3", true, false, false, MODE_CALL},                  // the way back from that
    {"\x90\x90\xc3", true, false, false, MODE_RUN},                   // a jump through rcx
};

START_TEST(a_tick_that_the_kernel_held_back_is_the_kernels) {
    uint64_t ip = (uintptr_t)TICKS[_i].code + 2;
    Registers registers = {TICKS[_i].cx_is_ip ? ip : 0, ip, TICKS[_i].resumes ? RESUME_FLAG : 0};
    ck_assert_int_eq(place_of_sample((uint32_t)getpid(), registers, TICKS[_i].in_kernel),
                     TICKS[_i].place);
}
END_TEST

START_TEST(code_that_is_gone_keeps_its_tick) {
    ck_assert_int_eq(place_of_sample((uint32_t)getpid(), (Registers){0, 2, RESUME_FLAG}, false),
                     MODE_RUN);
}
END_TEST

static void write_setting(const char *root, const char *name, const char *text) {
    AutoText path = {0};
    text_printf(&path, "%s/%s", root, name);
    for (char *slash = path.data + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path.data, 0700);
    }
    FILE *file = fopen(path.data, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

START_TEST(the_least_quota_of_the_cgroups_counts) {
    Payload temporary = {0};
    text_printf(&temporary.folder, "%s/dnnlens-XXXXXX", temporary_folder());
    const char *root = mkdtemp(temporary.folder.data);
    ck_assert(root && isnan(cpus_quota(root)));
    write_setting(root, "proc/self/cgroup", "4:cpu,cpuacct:/docker/1\n0::/pods/a\n");
    write_setting(root, "sys/fs/cgroup/pods/a/cpu.max", "max 100000\n");
    ck_assert(isnan(cpus_quota(root)));
    write_setting(root, "sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    ck_assert_double_eq(cpus_quota(root), 2.5);
    write_setting(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    write_setting(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_double_eq(cpus_quota(root), 0.5);
    payload_remove(&temporary);
}
END_TEST

// Runs, pauses and single samples come back as they were written, to the microsecond that is kept.
START_TEST(samples_survive_the_log_and_the_spool) {
    uint64_t seed = (uint64_t)_i;
    const int64_t origin = INT64_C(1700000000000000000);
    Sample samples[3000];
    int64_t time = origin;
    for (Sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        time +=
            1000 * (int64_t)(1020 + random_below(&seed, random_below(&seed, 9) ? 4000 : 9000000));
        *sample = (Sample){time, 0, 1 + random_below(&seed, random_below(&seed, 4) ? 1 : 50), 1};
        sample->weight += sample->count == 1 ? 3 * random_below(&seed, 2) : 0;
        time += (int64_t)(sample->count - 1) * SAMPLE_PERIOD_NS;
    }
    AutoText log = {0};
    run_write_start(&log, origin,
                    &(RunStart){SAMPLING_ALL, 2, .onednn_setting = slice_of("1"),
                                .mkl_setting = slice_of("1")});
    run_write_samples(&log, (ThreadId){7, 8}, samples, COUNT_OF(samples));
    Trace *trace = trace_in_steps(text_slice(&log), SIZE_MAX);
    SampleCursor cursor = {
        &recording_find_thread(trace_recording(trace), (ThreadId){7, 8})->samples, trace->failure,
        .block = 0};
    for (const Sample *sample = samples; sample < samples + COUNT_OF(samples); sample++) {
        for (int64_t at = 0; at < sample->count; at++) {
            const Sample *found = sample_cursor_next(&cursor, INT64_MAX);
            if (!found || found->time != sample->time + at * SAMPLE_PERIOD_NS ||
                found->weight != sample->weight)
                ck_abort_msg("sample %td differs", sample - samples);
        }
    }
    ck_assert_ptr_null(sample_cursor_next(&cursor, INT64_MAX));
    trace_free(trace);
}
END_TEST

START_TEST(threads_shorter_than_a_period_are_not_lost) {
    Activity activity = {.sees_kernel = true};
    for (uint32_t thread = 1; thread <= 100; thread++) {
        int64_t start = INT64_C(1000000000) + (int64_t)thread * 400000;
        activity_note(&activity, &(PerfEvent){SEEN_SWITCH_IN, start, 1, .thread = thread});
        activity_note(&activity, &(PerfEvent){SEEN_EXIT, start + 300000, 1, .thread = thread});
    }
    ck_assert_uint_eq(activity.with_samples.count, 30);
    activity_free(&activity);
}
END_TEST

static void compute(Activity *activity, uint32_t thread, int64_t *time, int samples) {
    while (samples--)
        activity_sample(activity,
                        &(PerfEvent){SEEN_SAMPLE, *time += SAMPLE_PERIOD_NS, 1, .thread = thread},
                        MODE_SLOTS, CLASS_MATMUL);
}

START_TEST(sampling_is_dense_while_a_new_thread_computes) {
    Activity activity = {.sees_kernel = true};
    int64_t time = INT64_C(1000000000);
    for (uint32_t request = 100; request < 200; request++)
        compute(&activity, request, &time, 30);
    compute(&activity, 1, &time, 1400);
    ck_assert(!activity_allows_sparse(&activity));
    compute(&activity, 1, &time, 200);
    ck_assert(activity_allows_sparse(&activity));
    compute(&activity, 2, &time, 1);
    ck_assert(!activity_allows_sparse(&activity));
    activity_free(&activity);
}
END_TEST

// Without samples of the kernel, CPU time that has none is taken to be the kernel's.
START_TEST(the_time_between_sparse_samples_is_not_the_kernels) {
    Activity activity = {.sees_kernel = false};
    int64_t time = INT64_C(1000000000);
    compute(&activity, 1, &time, 1);
    activity_note(&activity, &(PerfEvent){SEEN_CLOCK, time, .is_sparse = true});
    for (int tick = 1; tick <= 100; tick++) {
        time += sampling_period(true);
        if (tick % 10 != 5)
            activity_sample(&activity, &(PerfEvent){SEEN_SAMPLE, time, 1, 1, .is_sparse = true},
                            MODE_SLOTS, CLASS_MATMUL);
    }
    uint32_t in_kernel = 0;
    FOR_EACH (sample, activity.threads.items->samples)
        in_kernel += sample->function == MODE_KERNEL ? sample->weight : 0;
    ck_assert_uint_eq(in_kernel, 40);
    activity_free(&activity);
}
END_TEST

START_TEST(printed_calls_stay_within_their_spans_when_the_relay_is_late) {
    static const char OUTPUT[] =
        "dnnlens_verbose,v1,begin,1,,model\n"
        "onednn_verbose,exec,cpu,matmul,jit,undef,src_f32::blocked:ab:f0,,,8x16:16x4,2\n"
        "dnnlens_verbose,v1,end,4,,model\n";
    static Channel channel;
    AutoText log = {0};
    Transcript transcript = {&channel, &log, .current = {7, 7}};
    for (Slice rest = slice_of(OUTPUT); rest.length;)
        transcript_add(&transcript, &(Entry){1, 7, 7, 7, .type = ENTRY_ECHOED},
                       slice_take(&rest, '\n'));
    transcript_add(&transcript, &(Entry){2, .type = ENTRY_RELAYED}, slice_of(OUTPUT));
    ck_assert_str_eq(log.data, OUTPUT);
    transcript_free(&transcript);
}
END_TEST

static void count_report(void *counts, const PerfEvent *seen) {
    ((size_t *)counts)[seen->type]++;
}

// A ring holds about 230 samples. Where the OS refuses sampling, there is nothing to test.
START_TEST(reports_that_are_set_aside_outlast_the_rings) {
    PerfEvents *events = perf_events_open(getpid(), true, &(bool){false}, &(Error){0});
    if (!events)
        return;
    perf_events_start(events);
    while (clock() < CLOCKS_PER_SEC) {
        for (double end = clock_now_ns() + 5e6; clock_now_ns() < end;) {
        }
        perf_events_set_aside(events);
    }
    size_t counts[SEEN_LOADING + 1] = {0};
    perf_events_drain(events, INT64_MAX, count_report, counts);
    perf_events_close(events);
    ck_assert_uint_eq(counts[SEEN_LOSS], 0);
    ck_assert_uint_gt(counts[SEEN_SAMPLE], 500);
}
END_TEST

TCase *record_tests(void) {
    TCase *tests = tcase_create("record");
    tcase_add_loop_test(tests, a_tick_that_the_kernel_held_back_is_the_kernels, 0, COUNT_OF(TICKS));
    tcase_add_test(tests, code_that_is_gone_keeps_its_tick);
    tcase_add_test(tests, the_least_quota_of_the_cgroups_counts);
    tcase_add_loop_test(tests, samples_survive_the_log_and_the_spool, 1, 5);
    tcase_add_test(tests, threads_shorter_than_a_period_are_not_lost);
    tcase_add_test(tests, sampling_is_dense_while_a_new_thread_computes);
    tcase_add_test(tests, the_time_between_sparse_samples_is_not_the_kernels);
    tcase_add_test(tests, printed_calls_stay_within_their_spans_when_the_relay_is_late);
    tcase_add_test(tests, reports_that_are_set_aside_outlast_the_rings);
    return tests;
}

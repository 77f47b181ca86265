#include "profile/pacing.h"

#include <sys/param.h>

// No model pauses this long between two of its ops, and no import is quicker.
static const int64_t STARTUP_PAUSE_NS = 100000000;

// Of the FLOPs, or of the samples in products: what start-up may do without being taken for work.
static const double STRAY_SHARE = 0.01;

enum { STRAY_FLOPS = 1000, FEWEST_PRODUCT_SAMPLES = 50, STRAY_SAMPLES = 3 };

// Stray calls are of ops that never come again, do next to no arithmetic, and a pause follows them.
static uint64_t count_stray_calls(const Route *route, const OpSignature *signatures) {
    const Trace *trace = route->trace;
    double spare = STRAY_FLOPS;
    for (size_t id = 0; id < trace_op_count(trace); id++)
        spare += STRAY_SHARE * signatures[id].flops * (double)trace_op_logged(trace, id).calls;
    Event events[EVENTS_PER_BLOCK];
    const Thread *thread = stream_first_worker(route->stream);
    size_t count = events_read_block(&thread->events, 0, events, trace->failure);
    uint64_t last_line = 0;
    uint64_t strays = 0;
    const Recording *recording = thread_recording(thread);
    bool ends_here = recording && count == thread->events.count &&
                     stream_worker_count(route->stream) == 1 && !trace->is_excerpt;
    int64_t end = ends_here ? recording->end - thread->timeline.origin : 0;
    for (size_t at = 0; at < count && events[at].type == EVENT_CALL && !events[at].new_run; at++) {
        const Event *call = &events[at];
        spare -= signatures[call->op].flops;
        if (spare <= 0)
            break;
        last_line = MAX(last_line, trace->totals.items[call->op].last_line);
        int64_t next = at + 1 < count ? call[1].start : end;
        if (last_line == call->line && next - call->start - call->duration >= STARTUP_PAUSE_NS)
            strays = at + 1;
    }
    return strays;
}

// Sets `work` to the times of the samples in products after the first `skipped`, and counts them
// all.
static uint64_t scan_products(const Route *route, const Recording *recording, uint64_t skipped,
                              int64_t work[2]) {
    const Thread *thread = stream_first_worker(route->stream);
    SampleCursor cursor = {thread->samples, route->trace->failure, .block = 0};
    uint64_t count = 0;
    for (const Sample *sample; (sample = sample_cursor_next(&cursor, recording->end + 1));) {
        if (class_is_product(recording->functions.items[sample->function].kind.wall_class))
            work[count++ > skipped] = sample->time - thread->timeline.origin;
    }
    return count;
}

void startup_find(Route *route, const OpSignature *signatures) {
    const Stream *stream = route->stream;
    const Thread *thread = stream_first_worker(stream);
    const Recording *recording = thread_recording(thread);
    int64_t work[2] = {0};
    bool few_calls = thread->events.count <= EVENTS_PER_BLOCK && !thread->span_events &&
                     !stream->has_pass_markers && stream_worker_count(stream) == 1 &&
                     !route->trace->is_excerpt;
    uint64_t products = few_calls && recording_has_samples(recording)
                            ? scan_products(route, recording, 0, work)
                            : 0;
    if (products >= FEWEST_PRODUCT_SAMPLES) {
        scan_products(route, recording,
                      MAX(STRAY_SAMPLES, (uint64_t)(STRAY_SHARE * (double)products)), work);
        if (!thread->events.count || work[0] - thread->timeline.clock >= STARTUP_PAUSE_NS) {
            memcpy(route->unlogged_work, work, sizeof work);
            route->strays = stream->events;
            return;
        }
    }
    route->strays = thread->events.count ? count_stray_calls(route, signatures) : 0;
    for (size_t i = 0; i < stream->first_worker; i++)
        route->strays += stream->threads.items[i]->events.count;
}

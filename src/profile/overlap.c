#include "profile/overlap.h"

#include "base/stats.h"

enum { PARTS = 65536 };

static double part_length(const Recording *recording) {
    return fmax(1, (double)(recording->end - recording_first_time(recording)) / PARTS);
}

void overlap_add(Overlap *overlap, const Segment *segment, const TimeSlice *slices, size_t count) {
    const Recording *recording = thread_recording(segment->thread);
    if (!recording || !segment->thread->process->pid || !(segment->steady || segment->measured))
        return;
    if (!overlap->work)
        overlap->work = alloc_zeroed(PARTS, sizeof *overlap->work);
    int64_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += slices[i].busy + slices[i].gap;
    int64_t end = slices[count - 1].start + slices[count - 1].duration +
                  segment->thread->timeline.origin - recording_first_time(recording);
    double from = fmin(PARTS, fmax(0, (double)(end - length) / part_length(recording)));
    double until = fmin(PARTS, (double)end / part_length(recording));
    for (size_t part = (size_t)from; (double)part < until; part++)
        overlap->work[part] += fmax(0, fmin(until, (double)part + 1) - fmax(from, (double)part));
}

double overlap_finish(Overlap *overlap) {
    AUTO_FREE double *work = overlap->work;
    double sum = 0;
    double weighted = 0;
    for (size_t part = 0; work && part < PARTS; part++) {
        sum += work[part];
        weighted += work[part] * fmax(1, work[part]);
    }
    return ratio(weighted, sum);
}

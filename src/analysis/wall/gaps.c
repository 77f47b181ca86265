#include "analysis/wall/gaps.h"

#include "base/stats.h"

enum { CLASSES_NAMED = 3 };

Gaps *gaps_new(const Profile *profile, const Structure *structure) {
    Gaps *gaps = alloc_zeroed(1, sizeof *gaps);
    const Trace *trace = profile->trace;
    gaps->profile = profile;
    gaps->recording = structure ? thread_recording(structure->thread) : trace_recording(trace);
    gaps->origin = structure ? structure->thread->timeline.origin : 0;
    gaps->cursor.recording = gaps->recording;
    gaps->cursor.failure = profile->trace->failure;
    for (size_t id = 0; id < trace_op_count(trace); id++)
        gaps->blas_is_logged |= trace_op(trace, id)->is.blas;
    return gaps;
}

bool gaps_next_before(Gaps *gaps, int64_t time, GapSample *sample) {
    const Sample *next = sample_cursor_next(&gaps->cursor, time + gaps->origin);
    if (next) {
        const Function *function = &gaps->recording->functions.items[next->function];
        *sample = (GapSample){function, next->time - gaps->origin,
                              function->kind.in_logged_blas && gaps->blas_is_logged};
    }
    return next != NULL;
}

// MKL's calls are placed some tens of microseconds late. Around them, a function that can only be
// inside such a call, or only outside, knows better than the clock.
bool gaps_next(Gaps *gaps, const Visit *visit, GapSample *sample) {
    if (!gaps_next_before(gaps, visit->call.start, sample)) {
        gaps->after_estimate = visit->call.arrived;
        return false;
    }
    unsigned wall_class = sample->function->kind.wall_class;
    bool never_inside = wall_class == WALL_INTERPRETER || wall_class == WALL_FRAMEWORK ||
                        wall_class == WALL_LOGGING ||
                        (wall_class < CLASS_OTHER && wall_class != CLASS_MATMUL);
    bool by_clock = sample->time < visit->call.start - visit->gap - visit->idle;
    sample->logged |= by_clock && !(gaps->after_estimate && never_inside);
    return true;
}

// The usual function is found by a running majority vote, which needs no table.
void filling_add(Filling *filling, const Function *function) {
    filling->by_class[function->kind.wall_class]++;
    filling->count++;
    if (!filling->lead)
        filling->usual = function;
    filling->lead = function->name == filling->usual->name ? filling->lead + 1 : filling->lead - 1;
}

Label filling_label(const Filling *filling) {
    Label label = {""};
    Filling left = *filling;
    for (int rank = 0; rank < CLASSES_NAMED; rank++) {
        unsigned top = 0;
        for (unsigned wall_class = 0; wall_class < WALL_CLASS_COUNT; wall_class++)
            top = left.by_class[wall_class] > left.by_class[top] ? wall_class : top;
        if (!left.by_class[top] || left.by_class[top] * 10 < filling->count)
            break;
        // So large a lead is no chance.
        bool named = !rank && filling->lead * 3 >= filling->count &&
                     filling->usual->kind.wall_class == top && filling->usual->name;
        label =
            label_printf("%s%s%s%s%.28s%s %.0f%%", label.text, rank ? ", " : "",
                         wall_class_name(top), named ? " (" : "", named ? filling->usual->name : "",
                         named ? ")" : "", 100 * ratio(left.by_class[top], filling->count));
        left.by_class[top] = 0;
    }
    return label;
}

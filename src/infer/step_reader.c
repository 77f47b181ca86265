#include "infer/step_reader.h"

#include "infer/experts.h"

enum {
    // The newest steps can still be folded, so they are held back. This bounds a layer's experts.
    HELD_BACK = 4096,
    // Long keys come in blocks of a multiple of this, and one shorter block.
    KEY_BLOCK = 256,
};

// Tiles of one head size. Until a value product confirms them, they are steps of their own.
typedef struct {
    size_t tentative;
    bool open;
    double head;
    size_t seen[TILE_MICROKERNEL + 1]; // by side
} Burst;

struct StepReader {
    const Trace *trace;
    OpSignature *signatures;
    const Stream *stream;
    size_t thread; // the index of the one that is being read
    bool has_spans;
    bool after_marker; // no call has come since a pass marker, which a new clock does not overrule
    ReadingStart start;
    uint64_t block;
    Steps steps;
    size_t taken;
    size_t ready;
    bool ended;

    Step last_product; // among the ready steps
    Burst burst;
    uint32_t waiting;    // helpers, which go with the next step
    const Op *latest[2]; // of those, newest first
    const Op *producer;  // of the call just before, unless that was a helper
};

static Step *last_step(StepReader *reader) {
    return &reader->steps.items[reader->steps.count - 1];
}

// Only reorders of an op's own inputs belong to it for certain. Others may be set-up.
static uint32_t loose_helpers(const StepReader *reader, const Op *op) {
    double wanted[] = {op->problem.src, op->problem.weights};
    uint32_t own = 0;
    for (; own < reader->waiting && own < COUNT_OF(reader->latest) && reader->latest[own]; own++) {
        size_t input = reader->latest[own]->problem.src == wanted[0] ? 0 : 1;
        if (reader->latest[own]->problem.src != wanted[input])
            break;
        wanted[input] = -1;
    }
    return reader->waiting - own;
}

static void push_op(StepReader *reader, const Op *op, const Event *call) {
    // Its width then tells nothing new, and in a convolution over time it follows the length.
    bool applied = op->op_class == CLASS_ACTIVATION && reader->steps.count &&
                   last_step(reader)->type == STEP_OP && step_is_product(last_step(reader)) &&
                   last_step(reader)->op->problem.dst == op->problem.src;
    uint32_t signature =
        applied ? signature_of(op->is.algorithm, op->direction) : reader->signatures[op->id].hash;
    uint32_t loose = reader->waiting ? loose_helpers(reader, op) : 0;
    ARRAY_PUSH(reader->steps, (Step){op, signature, reader->waiting + 1, loose,
                                     .weights = call->weights, .applied = applied});
    reader->waiting = 0;
}

static void push_boundary(StepReader *reader, StepType type) {
    // Reorders before a mark are on its near side.
    if (type != STEP_BARRIER && reader->waiting && reader->steps.count &&
        last_step(reader)->type != STEP_BARRIER) {
        last_step(reader)->calls += reader->waiting;
        reader->waiting = 0;
    }
    ARRAY_PUSH(reader->steps, (Step){.signature = signature_of(type, UINT64_MAX),
                                     .calls = reader->waiting,
                                     .loose = reader->waiting,
                                     .type = type});
    reader->waiting = 0;
    reader->producer = NULL;
    reader->burst = (Burst){0};
}

// The reorder right after an op, of as many elements as it wrote, converts its result. Only a
// product chooses a layout of its own.
static bool converts_result(const Op *producer, const Op *op) {
    double written = producer->direction == FORWARD            ? producer->problem.dst
                     : producer->direction == BACKWARD_WEIGHTS ? producer->problem.weights
                                                               : producer->problem.src;
    return op->problem.src == written && (class_is_product(producer->op_class) ||
                                          producer->tensors->dst->layout == LAYOUT_BLOCKED);
}

static void take_helper(StepReader *reader, const Op *op) {
    if (reader->producer && converts_result(reader->producer, op)) {
        last_step(reader)->calls++;
    } else {
        reader->waiting++;
        reader->latest[1] = reader->latest[0];
        reader->latest[0] = op;
    }
    reader->producer = NULL;
}

// With nothing logged between two attentions, only a decoder's lengths tell them apart.
static bool begins_other_attention(const Step *attention, const Problem *scores) {
    bool one_query = attention->op->problem.m == 1;
    uint64_t keys = (uint64_t)scores->n;
    if (scores->m > 1)
        return one_query;
    return keys == attention->keys + 1 ||
           (keys != attention->keys && keys % KEY_BLOCK && attention->keys % KEY_BLOCK);
}

static void mark_gradient(Step *attention) {
    attention->signature = signature_of(STEP_ATTENTION, BACKWARD);
}

static bool extend_burst(StepReader *reader, const Op *op, TileSide side) {
    Step *attention = last_step(reader);
    size_t *seen = reader->burst.seen;
    if ((side == TILE_SCORE && begins_other_attention(attention, &op->problem)) ||
        (side == TILE_VALUE && seen[TILE_VALUE] >= seen[TILE_SCORE] + seen[TILE_GRADIENT]))
        return false;
    if (side == TILE_SCORE && (uint64_t)op->problem.n % KEY_BLOCK)
        attention->keys = (uint32_t)(uint64_t)op->problem.n;
    if (side == TILE_GRADIENT)
        mark_gradient(attention);
    seen[side]++;
    reader->signatures[op->id].is_tile = true;
    attention->calls += reader->waiting + 1;
    reader->waiting = 0;
    return true;
}

static void confirm_burst(StepReader *reader) {
    Step *first = last_step(reader) + 1 - reader->burst.tentative;
    first->type = STEP_ATTENTION;
    first->signature = signature_of(STEP_ATTENTION, FORWARD);
    first->keys = (uint32_t)(uint64_t)first->op->problem.n;
    for (const Step *tile = first; tile <= last_step(reader); tile++) {
        OpSignature *signature = &reader->signatures[tile->op->id];
        signature->is_tile = true;
        first->calls += tile == first ? 0 : tile->calls;

        if (signature->side == TILE_GRADIENT)
            mark_gradient(first);
    }
    reader->steps.count -= reader->burst.tentative - 1;
    reader->burst.open = true;
}

static void take_tile(StepReader *reader, const Op *op, const Event *call, TileSide side) {
    Burst *burst = &reader->burst;
    double head = side == TILE_MICROKERNEL ? 0 : side == TILE_SCORE ? op->problem.k : op->problem.n;
    if (burst->open && head == burst->head && extend_burst(reader, op, side))
        return;
    if (burst->open || head != burst->head || burst->tentative == HELD_BACK / 2)
        *burst = (Burst){.head = head};
    push_op(reader, op, call);
    if (!burst->tentative && side == TILE_VALUE)
        return;
    burst->tentative++;
    burst->seen[side]++;
    // Where the backward pass begins, a Linear layer is followed by its twin on the same weights.
    bool turns_back =
        burst->tentative == 2 && call->weights && call->weights == last_step(reader)[-1].weights;
    // Backwards, a Linear layer has one gradient for each such twin, and attention has two.
    bool backward =
        burst->seen[TILE_VALUE] > 1 && burst->seen[TILE_GRADIENT] > burst->seen[TILE_VALUE] + 1;
    if (side == TILE_VALUE && turns_back && rule_applies(RULE_TURNS_BACK))
        *burst = (Burst){0};
    else if (side == TILE_MICROKERNEL || (side == TILE_VALUE && burst->seen[TILE_SCORE]) ||
             backward)
        confirm_burst(reader);
}

// The event goes with what is before it, since the time up to it is that part's. A marker has no
// time, and is in no step. Named spans overrule markers.
static void take_span_event(StepReader *reader, const Event *event) {
    const Span *span = trace_span(reader->trace, event->span);
    const Thread *thread = reader->stream->threads.items[reader->thread];
    if (span->name) {
        reader->waiting++;
        reader->latest[0] = NULL;
        reader->producer = NULL;
    }
    if (span->level == SPAN_OF_MODULE ||
        (span->name && event->line <= MAX(reader->start.spans_from, thread->spans_from)) ||
        (span->name != NULL) != reader->has_spans)
        return;
    bool begins = event->type == EVENT_BEGIN;
    push_boundary(reader, span->level == SPAN_OF_LAYER ? begins ? STEP_LAYER_MARK : STEP_LAYER_END
                          : begins                     ? STEP_PASS_MARK
                                                       : STEP_PASS_END);
    last_step(reader)->span = event->span;
    last_step(reader)->cut = event->type == EVENT_CUT;
    last_step(reader)->mistimed = event->mistimed;
}

static void take_call(StepReader *reader, const Event *call) {
    const Op *op = trace_op(reader->trace, call->op);
    OpSignature signature = reader->signatures[call->op];
    if (!signature.hash) {
        take_helper(reader, op);
        return;
    }
    reader->producer = op;
    if (signature.side != TILE_NOT) {
        take_tile(reader, op, call, signature.side);
    } else {
        push_op(reader, op, call);
        reader->burst = (Burst){0};
    }
}

static void fold_experts(StepReader *reader, size_t end) {
    Step *steps = reader->steps.items;
    Step *out = steps + reader->ready;
    size_t at = reader->ready;
    // The newest step may still grow, and those of a burst may yet be merged.
    size_t settled = reader->steps.count - (reader->ended ? 0 : HELD_BACK / 2 + 1);
    while (at < end) {
        Experts experts = {1, 0};
        if (step_linear(&steps[at]) && rule_applies(RULE_EXPERTS))
            experts = experts_find(reader->last_product.op ? &reader->last_product : NULL,
                                   (StepView){steps + at, settled - at});
        for (; experts.skipped; experts.skipped--)
            *out++ = steps[at++];
        if (experts.length) {
            Step folded = steps[at];
            folded.type = STEP_EXPERTS;
            folded.signature =
                signature_of(folded.signature, steps[at + experts.length - 1].signature);
            for (at++; experts.length > 1; experts.length--)
                folded.calls += steps[at++].calls;
            *out++ = folded;
        }
        if (step_is_product(out - 1))
            reader->last_product = out[-1];
    }
    reader->ready = (size_t)(out - steps);
    memmove(out, steps + at, (reader->steps.count - at) * sizeof *steps);
    reader->steps.count -= at - reader->ready;
}

// The whole passes of a process's threads follow each other as those of one thread would, so that
// a thread with a single pass has others to repeat.
static void begin_thread(StepReader *reader) {
    const Thread *before = reader->stream->threads.items[reader->thread++];
    const Thread *next = reader->stream->threads.items[reader->thread];
    reader->block = 0;
    if (!reader->steps.count && !reader->waiting)
        return;
    if (reader->has_spans || reader->stream->has_pass_markers || next->process != before->process ||
        !before->ends_whole || !next->starts_whole || !reader->steps.count) {
        push_boundary(reader, STEP_BARRIER);
        return;
    }
    last_step(reader)->calls += reader->waiting;
    reader->waiting = 0;
    reader->producer = NULL;
    reader->burst = (Burst){0};
}

static void read_more(StepReader *reader, size_t wanted) {
    Steps *steps = &reader->steps;
    if (reader->taken)
        memmove(steps->items, steps->items + reader->taken,
                (steps->count - reader->taken) * sizeof(Step));
    steps->count -= reader->taken;
    reader->ready -= reader->taken;
    reader->taken = 0;
    Event events[EVENTS_PER_BLOCK];
    // Reading far ahead makes up for the move.
    size_t enough = reader->ready + wanted + (size_t)4 * HELD_BACK;
    while (!reader->ended && steps->count < enough) {
        size_t count = events_read_block(&reader->stream->threads.items[reader->thread]->events,
                                         reader->block++, events, reader->trace->failure);
        uint64_t skipped = MIN(reader->start.events, count);
        reader->start.events -= skipped;
        for (const Event *event = events + skipped; event < events + count; event++) {
            if (event->new_run && !reader->has_spans && !reader->after_marker)
                push_boundary(reader, STEP_BARRIER);
            reader->after_marker = event->type != EVENT_CALL &&
                                   (reader->after_marker || event->span == PASS_MARKER_SPAN);
            if (event->type == EVENT_CALL)
                take_call(reader, event);
            else
                take_span_event(reader, event);
        }
        reader->ended = !count && reader->thread + 1 == reader->stream->threads.count;
        if (!count && !reader->ended)
            begin_thread(reader);
    }
    if (reader->ended)
        push_boundary(reader, STEP_BARRIER);
    fold_experts(reader, steps->count - (reader->ended ? 0 : HELD_BACK));
}

StepView step_reader_peek(StepReader *reader, size_t wanted) {
    while (!reader->ended && reader->ready - reader->taken < wanted)
        read_more(reader, wanted);
    return (StepView){ARRAY_FROM(reader->steps, reader->taken), reader->ready - reader->taken};
}

void step_reader_take(StepReader *reader, size_t count) {
    reader->taken += count;
}

StepReader *step_reader_new(const Trace *trace, OpSignature *signatures, const Stream *stream,
                            ReadingStart start) {
    StepReader reader = {trace, signatures, stream, .has_spans = stream->has_spans, .start = start};
    return alloc_copy(&reader, 1, sizeof reader);
}

void step_reader_free(StepReader *reader) {
    FREE_ALL(reader->steps.items, reader);
}

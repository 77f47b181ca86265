#include "trace/nesting.h"

#include "parse/sizes.h"

// Calls of other threads can come between a partition's own. This bounds the search past them.
enum { MAX_BYSTANDERS = 256, SLACK_NS = 1000 };

// A spare flag of an event, while it is being moved out of the window.
enum { CHILD = 0x80 };

void nesting_add_child(Trace *trace, uint32_t parent, const Event *child) {
    uint32_t pair[] = {parent, child->op};
    uint32_t id = interner_add(&trace->family_ids, KEY_OF(pair));
    if (id == trace->children.count)
        ARRAY_PUSH(trace->children, (Children){.parent = parent, .op = child->op});
    tally_add(&trace->children.items[id].tally, (Tally){1, child->duration});
    OpTotals *totals = &trace->totals.items[child->op];
    if (!totals->first_seen.line)
        totals->first_seen = (Spot){trace_last_file(trace), child->line};
    tally_add(&totals->nested, (Tally){1, child->duration});
}

// Marks the calls that lie in the parent's interval. Returns how far back the last one is.
static size_t mark_by_time(Trace *trace, Window *window, const Event *parent) {
    size_t reach = 0;
    size_t back = 0;
    for (size_t bystanders = 0; back < window_count(window) && bystanders < MAX_BYSTANDERS;
         back++) {
        Event *call = window_from_end(window, back);
        bool stamped = call->stamped;
        if (call->type != EVENT_CALL ||
            (stamped && call->start + call->duration < parent->start - SLACK_NS))
            break;
        const Op *op = trace_op(trace, call->op);
        bool inside = stamped ? call->start >= parent->start &&
                                    call->start <= parent->start + parent->duration
                              : op->is.step;
        if (inside && (op->op_kind != KIND_PARTITION || op->is.step)) {
            call->flags |= CHILD;
            reach = back + 1;
        } else {
            bystanders++;
        }
        if (call->new_run)
            break;
    }
    trace->partitions_too_long +=
        back == window_count(window) && reach == back && window->first > 0;
    return reach;
}

static bool could_be_inside(const Op *parent, const Op *op) {
    if (parent->is.calls_blas)
        return op->is.blas;
    if (parent->is.calls_onednn)
        return op->source == SOURCE_ONEDNN;
    return op->is.step || (op->op_kind != KIND_PARTITION && op->is.user_scratchpad);
}

static bool recurs_within(const Window *window, size_t back) {
    for (size_t other = 0; other < back; other++) {
        if (window_from_end(window, other)->op == window_from_end(window, back)->op)
            return true;
    }
    return false;
}

// Without timestamps: marks the latest calls while their time fits in the parent's.
static size_t mark_by_budget(const Trace *trace, const Thread *thread, const Event *parent) {
    const Window *window = &thread->window;
    const Op *op = trace_op(trace, parent->op);
    const char *header = thread->stream->environment.fields[HEADER_THREADS];
    double threads = header ? leading_number(slice_of(header), 1) : 64;
    bool parallel = op->is.per_head;
    double spent = 0;
    size_t reach = 0;
    while (reach < window_count(window)) {
        const Event *call = window_from_end(window, reach);
        if (call->type != EVENT_CALL)
            break;
        // A step may itself hold the primitive before it.
        if (!trace_op(trace, call->op)->is.step)
            spent += (double)call->duration / (parallel || call->lane ? threads : 1);
        if (spent > (double)(parent->duration + SLACK_NS) ||
            !could_be_inside(op, trace_op(trace, call->op)))
            break;
        reach++;
        if (call->new_run)
            break;
    }
    // So generous a budget can also cover earlier calls. Those do not recur per head.
    size_t repeated = reach;
    for (size_t tried = 0;
         parallel && repeated && tried < MAX_BYSTANDERS && !recurs_within(window, repeated - 1);
         tried++)
        repeated--;
    reach = repeated ? repeated : reach;
    for (size_t back = 0; back < reach; back++)
        window_from_end(window, back)->flags |= CHILD;
    return reach;
}

void nesting_adopt_children(Trace *trace, Thread *thread, Event *parent) {
    Window *window = &thread->window;
    if (parent->new_run)
        return;
    bool is_partition = trace_op(trace, parent->op)->op_kind == KIND_PARTITION;
    bool by_time = is_partition && parent->stamped;
    size_t reach =
        by_time ? mark_by_time(trace, window, parent) : mark_by_budget(trace, thread, parent);
    trace->partitions_guessed += is_partition && !by_time && reach;

    size_t kept = reach; // how far back the next call that stays goes, plus one
    for (size_t back = reach; back-- > 0;) {
        const Event *call = window_from_end(window, back);
        if (call->flags & CHILD) {
            nesting_add_child(trace, parent->op, call);
            parent->new_run |= call->new_run;
        } else {
            *window_from_end(window, --kept) = *call;
        }
    }
    window->end -= kept;
}

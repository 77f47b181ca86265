#include "analysis/layers/stacks.h"

#include <sys/param.h>

#include "analysis/layers/anatomy.h"

enum {
    LONGEST_LAYER = 2048,
    SWAP_REACH = 4, // parallel branches finish in any order
};

// steps[i] equals steps[i + length] throughout [start, end - length).
typedef struct {
    size_t start;
    size_t end;
    size_t length;
    size_t doubted; // steps that agree only out of order, when some do in every layer
} Run;

typedef ARRAY(Run) Runs;

// How many steps next to `at`, going the `way` of 1 or -1 for at most `room`, agree with those one
// layer later, in some order. 0 when none do.
static size_t agreement(const Sample *at, ptrdiff_t way, size_t room, size_t length) {
    uint64_t balance = 0;
    size_t reach = length / 2 >= SWAP_REACH ? SWAP_REACH : length > SWAP_REACH + 1 ? 2 : 1;
    for (size_t taken = 0; taken < MIN(reach, room); taken++) {
        const Sample *step = at + way * (ptrdiff_t)taken - (way < 0);
        balance += token_hash(step->token) - token_hash(step[length].token);
        if (balance == 0)
            return taken + 1;
    }
    return 0;
}

typedef struct {
    size_t swaps;
    size_t steps;
} Disorder;

// How far agreement goes on from `at`. Adds what it had to put up with to `disorder`.
static size_t extent(const Sample *at, ptrdiff_t way, size_t room, size_t length,
                     Disorder *disorder) {
    size_t taken = 0;
    for (size_t more = 1; more; taken += more) {
        more = agreement(at + way * (ptrdiff_t)taken, way, room - taken, length);
        disorder->swaps += more > 1;
        disorder->steps += more > 1 ? more : 0;
    }
    return taken;
}

// Any run of two layers has a step at a multiple of the length, so only those are tried, and their
// successors in case that step is amid a swap.
static void collect_runs(const Sample *steps, size_t count, size_t length, Runs *runs) {
    size_t covered = 0;
    size_t limit = count - length;
    for (size_t probe = 0; probe < limit; probe += length) {
        if (probe < covered)
            continue;
        size_t from = probe + !agreement(steps + probe, 1, limit - probe, length);
        Disorder disorder = {0};
        size_t start = from - extent(steps + from, -1, from - covered, length, &disorder);
        size_t end = from + extent(steps + from, 1, limit - from, length, &disorder);
        // A length that is off by one also agrees "in some order", but nearly everywhere, or at
        // least in every layer.
        size_t doubted = disorder.swaps >= (end - start) / length ? disorder.steps : 0;
        if (end - start >= length && disorder.steps * 5 <= (end - start) * 2)
            ARRAY_PUSH(*runs, (Run){start, end + length, length, doubted});
        covered = end > start ? end : covered;
    }
}

static size_t run_saving(const Run *run) {
    return ((run->end - run->start) / run->length - 1) * run->length - run->doubted;
}

static int by_saving(const void *left, const void *right) {
    const Run *a = left;
    const Run *b = right;
    int order = ORDER(run_saving(b), run_saving(a));
    return order                    ? order
           : a->length != b->length ? ORDER(a->length, b->length)
                                    : ORDER(a->start, b->start);
}

static int by_start(const void *a, const void *b) {
    return ORDER(((const Stack *)a)->start, ((const Stack *)b)->start);
}

// The longest part of the run that no stack has taken.
static Run free_part(Run run, const Stacks *stacks) {
    for (size_t i = 0; i < stacks->count && run.start < run.end; i++) {
        size_t start = stacks->items[i].start;
        size_t end = stack_end(&stacks->items[i]);
        if (start >= run.end || end <= run.start)
            continue;
        size_t before = start > run.start ? start - run.start : 0;
        size_t after = run.end > end ? run.end - end : 0;
        if (before >= after)
            run.end = run.start + before;
        else
            run.start = end;
    }
    return run;
}

static void add_stack(const Sample *steps, Run run, Stacks *stacks) {
    size_t repeats = (run.end - run.start) / run.length;
    // Two equal calls in a row are more often two projections than two layers.
    size_t fewest = run.length == 1 && steps[run.start].op->op_class != CLASS_ACTIVATION ? 3 : 2;
    if (repeats < fewest)
        return;
    // With steps to spare, repetition alone does not say where a layer begins.
    size_t spare = (run.end - run.start) % run.length;
    size_t shift = spare ? anatomy_layer_start(steps + run.start, run.length, spare) : 0;
    ARRAY_PUSH(*stacks, (Stack){.start = run.start + (shift <= spare ? shift : 0),
                                .length = run.length,
                                .repeats = repeats});
}

static uint64_t contents(const Sample *steps, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += token_hash(steps[i].token);
    return sum;
}

static size_t next_layer_mark(const Sample *steps, size_t count, size_t from) {
    while (from < count && steps[from].token != TOKEN_LAYER_MARK)
        from++;
    return from;
}

static void find_marked(const Sample *steps, size_t count, Stacks *stacks) {
    for (size_t start = next_layer_mark(steps, count, 0); start < count;) {
        size_t end = next_layer_mark(steps, count, start + 1);
        Stack *last = stacks->count ? &stacks->items[stacks->count - 1] : NULL;
        // No mark ends a stack's last layer, so it is as long as the one before.
        if (last && stack_end(last) == start && end - start >= last->length &&
            contents(steps + start, last->length) == contents(steps + last->start, last->length))
            last->repeats++;
        else
            ARRAY_PUSH(*stacks, (Stack){.start = start, .length = end - start, .repeats = 1});
        start = end;
    }
}

// Finds stacks of at most `most` steps.
static void find_stacks(const Sample *steps, size_t count, size_t most, Stacks *stacks) {
    stacks->count = 0;
    find_marked(steps, count, stacks);
    if (stacks->count)
        return;
    Runs runs = {0};
    for (size_t length = 1; length <= MIN(most / 2, (size_t)LONGEST_LAYER); length++)
        collect_runs(steps, count, length, &runs);
    ARRAY_SORT(runs, by_saving);
    for (size_t i = 0; i < runs.count; i++) {
        Run run = free_part(runs.items[i], stacks);
        if (run.end > run.start && (run.end - run.start) / run.length * run.length <= most)
            add_stack(steps, run, stacks);
    }
    free(runs.items);
    ARRAY_SORT(*stacks, by_start);
}

void stacks_find(const Sample *steps, size_t count, Stacks *stacks) {
    find_stacks(steps, count, count, stacks);
}

Stack stacks_longest_on_ring(const Sample *steps, size_t count) {
    Sample *turns = alloc_zeroed(2 * count, sizeof *turns);
    for (size_t i = 0; i < 2 * count; i++)
        turns[i] = steps[i % count];
    Stacks stacks = {0};
    find_stacks(turns, 2 * count, count, &stacks);
    Stack longest = {0};
    for (size_t i = 0; i < stacks.count; i++) {
        Stack stack = stacks.items[i];
        if (stack.repeats * stack.length > longest.repeats * longest.length)
            longest = stack;
    }
    longest.start = count ? longest.start % count : 0;
    free(turns);
    free(stacks.items);
    return longest;
}

size_t stacks_saving(const Stacks *stacks) {
    size_t saving = 0;
    for (size_t i = 0; i < stacks->count; i++)
        saving += (stacks->items[i].repeats - 1) * stacks->items[i].length;
    return saving;
}

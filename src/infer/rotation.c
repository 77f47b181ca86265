#include "infer/rotation.h"

#include "infer/anatomy.h"
#include "infer/layers.h"

typedef enum { CUTS_STACK, BETWEEN_STACKS, OUTSIDE, BEFORE_STACK } Site;

static Site *find_sites(StepView unit) {
    AUTO_FREE Layers layers = layers_find_on_ring(unit);
    Site *sites = alloc_zeroed(unit.count, sizeof *sites);
    for (size_t at = 0; at < unit.count; at++)
        sites[at] = OUTSIDE;
    for (size_t i = 0; i < layers.count; i++) {
        const Layer *layer = &layers.items[i];
        for (size_t at = layer->first; at < layer_end(layer); at++) {
            if (at / unit.count != 1)
                continue;
            sites[at - unit.count] = at > layer->first                           ? CUTS_STACK
                                     : !i || layer_end(layer - 1) < layer->first ? BEFORE_STACK
                                     : layer[-1].kind != layer->kind             ? BETWEEN_STACKS
                                                                                 : CUTS_STACK;
        }
    }

    return sites;
}

// A pass cuts no stack. Of the starts that are left, the best leaves the fewest steps unexplained;
// and what stands between two stacks is more often a head than an embedding.
size_t rotation_find(StepView view, const Repeat *repeat, Edge edge, bool *guessed) {
    StepView unit = view_part(view, repeat->start, repeat->period);
    size_t slack = (repeat->end - repeat->start) % repeat->period;
    size_t stem = anatomy_stem(unit);
    AUTO_FREE Site *sites = find_sites(unit);
    bool as_it_starts =
        sites[0] != CUTS_STACK && (edge == EDGE_PROGRAM || (!slack && stem == unit.count));
    size_t best = 0;
    int best_score = -1;
    for (size_t at = 0; at < unit.count && !as_it_starts; at++) {
        int whole = at > slack ? 0 : edge == EDGE_CUT ? 1 : 4;
        int score = sites[at] == CUTS_STACK ? 0 : 1 + whole + 2 * (sites[at] == BEFORE_STACK);
        if (score > best_score || (score == best_score && at <= slack)) {
            best = at;
            best_score = score;
        }
    }
    bool by_stem = !as_it_starts && stem < unit.count;
    *guessed = edge == EDGE_CUT && !by_stem && !as_it_starts && sites[best] != BEFORE_STACK;
    return repeat->start + (by_stem ? stem : best);
}

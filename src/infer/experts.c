#include "infer/experts.h"

bool experts_follow(const Step *router, const Step *first) {
    const Problem *scores = router ? step_linear(router) : NULL;
    return scores && scores->n > 1 && scores->n < scores->k && scores->k == first->op->problem.k &&
           router->signature != first->signature;
}

// Experts run one after the other, or all their first products and then all their second ones.
// Only the latter shows without the router, which is often too small to be logged.
Experts experts_find(const Step *before, StepView ahead) {
    const Step *up = ahead.items;
    const Step *down = NULL;
    bool routed = experts_follow(before, up);
    size_t ups = 0;
    size_t downs = 0;
    size_t length = 0;
    size_t alike = view_common(ahead, view_after(ahead, 1)) + 1;
    for (const Step *step = up; step < up + ahead.count; step++) {
        if (step_class(step) == CLASS_ACTIVATION)
            continue;
        if (step->signature == up->signature && (routed || !down)) {
            ups++;
            continue;
        }
        if (!down && linear_feeds(step_linear(up), step_linear(step)))
            down = step;
        if (!down || step->signature != down->signature || downs == ups)
            break;
        downs++;
        length = (size_t)(step - up) + 1;
    }
    if (routed && length < ahead.count && up[length].signature == before->signature &&
        rule_applies(RULE_HEAD_IS_NO_ROUTER))
        return (Experts){MAX(1, length), 0};
    if (routed && downs)
        return (Experts){0, length};
    // Projections of the same size can come just before the first products.
    size_t skipped =
        ups == 2 * downs && down && up->op->problem.n == down->op->problem.k ? 0 : ups - downs;
    bool grouped = downs > 1 && skipped < alike && up[skipped].op->problem.m == down->op->problem.m;
    return grouped ? (Experts){skipped, length - skipped} : (Experts){alike, 0};
}

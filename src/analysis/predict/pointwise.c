#include "analysis/predict/pointwise.h"

#include "base/stats.h"
#include "model/rates.h"

// From this batch on, they run in oneDNN on any number of threads. One image of so few elements
// always stays in the BLAS.
static const double ONEDNN_BATCH = 16;
static const double SMALL_IMAGE = 20480;

// Its columns must be the pixels of an image that the log shows. A small image's 3x3 convolution is
// such a product too, and stays in the BLAS.
static bool is_pointwise_in_blas(const Baseline *baseline, const Op *op, const Interner *images) {
    const Problem *problem = &op->problem;
    double window = fmod(problem->k, 3 * 3) == 0 ? 3 * 3 : 1;
    return op_may_convolve_in_blas(op) &&
           interner_find(images, KEY_OF(problem->n)) != NOT_INTERNED &&
           (baseline->batch > 1 || problem->weights / window > SMALL_IMAGE);
}

static bool is_pointwise_in_onednn(const Op *op) {
    const Problem *problem = &op->problem;
    return problem->images > 0 && problem->channels == problem->k &&
           problem->src == problem->m * problem->k && op->tensors->src->layout == LAYOUT_BLOCKED;
}

// Each element of an op that moves is reordered, at its cost in the log's own reorders.
static void find_moves(PointwiseMove *move, const Baseline *baseline) {
    bool leaves_blas = baseline->machine->roofline.threads == 1;
    const Trace *trace = baseline->profile->trace;
    AUTO(interner_free) Interner images = {0}; // by their number of pixels
    FOR_EACH_OP (op, trace) {
        double pixels = ratio(op->problem.m, op->problem.images);
        if (pixels > 1)
            interner_add(&images, KEY_OF(pixels));
    }
    double reordered = 0;
    double moved = 0;
    FOR_EACH_OP (op, trace) {
        const Problem *problem = &op->problem;
        double calls = baseline->calls[op->id];
        move->moves[op->id] = op->tensors->src->family == TYPE_F32 &&
                              (leaves_blas ? is_pointwise_in_blas(baseline, op, &images)
                                           : is_pointwise_in_onednn(op));
        reordered += op->op_kind == KIND_REORDER ? calls * problem->src : 0;
        moved += move->moves[op->id] ? calls * (problem->src + problem->weights + problem->dst) : 0;
    }
    double share = or_zero(ratio(moved, reordered));
    // A program with far fewer reorders than that keeps its tensors in oneDNN's layouts.
    move->reorder_share = leaves_blas ? share : share < 2 ? -fmin(1, share) : 0;
}

PointwiseMove pointwise_move(const Baseline *baseline, const Scenario *scenario,
                             double batch_factor) {
    PointwiseMove move = {0, alloc_zeroed(trace_op_count(baseline->profile->trace), sizeof(bool))};
    const Machine *machine = &scenario->machine;
    bool may_move =
        machine->type == MACHINE_ROOFLINE && baseline->convolves &&
        (baseline->machine->roofline.threads == 1) != (machine->roofline.threads == 1) &&
        baseline->batch * fmin(1, batch_factor) < ONEDNN_BATCH;
    // A backward product in a BLAS cannot be told from a Linear layer's.
    bool is_known = !baseline->usage->trains && (!scenario->type || scenario->type == TYPE_F32) &&
                    baseline->batch * fmax(1, batch_factor) < ONEDNN_BATCH;
    if (may_move && is_known)
        find_moves(&move, baseline);
    else if (may_move)
        move.reorder_share = NAN;
    return move;
}

void pointwise_move_free(PointwiseMove *move) {
    free(move->moves);
}

// The BLAS multiplies the weights by one image at a time.
static double time_in_blas(const Machine *machine, const Problem *convolution, Catalog *catalog) {
    float pixels = (float)convolution->m / convolution->images;
    Op product =
        *rate_op(catalog, &(Rate){RATE_BLAS, TYPE_F32,
                                  .sizes = {(float)convolution->n, (float)convolution->k, pixels}});
    product.source = machine->blas;
    product.is.blas = machine->blas != SOURCE_ONEDNN;
    return convolution->images * estimate_op(machine, &product, (Conditions){0}).predicted;
}

static double time_in_onednn(const Machine *machine, const Problem *product, Catalog *catalog) {
    float side = roundf(sqrtf((float)product->n));
    const Op *convolution =
        rate_op(catalog, &(Rate){RATE_CONVOLUTION, TYPE_F32,
                                 .sizes = {1, side, (float)product->k, (float)product->m, 1, 1}});
    double squares = product->batch * product->n / (side * side);
    return squares * estimate_op(machine, convolution, (Conditions){0}).predicted;
}

double pointwise_time_factor(const PointwiseMove *move, const Machine *machine, const Op *op) {
    if (!move->moves[op->id] || move->reorder_share == 0)
        return 1;
    AUTO(catalog_free) Catalog catalog = {0};
    double moved = op->is.blas ? time_in_onednn(machine, &op->problem, &catalog)
                               : time_in_blas(machine, &op->problem, &catalog);
    return moved / estimate_op(machine, op, (Conditions){0}).predicted;
}

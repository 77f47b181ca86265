#include "model/rates.h"

#include "base/regression.h"
#include "model/cost.h"
#include "model/models.h"

// Ops whose sizes differ by e to this power have little in common.
static const double REACH = 3;

// The variance of a timing, over that of the differences between ops.
static const double NOISE = 0.25;

// A timing that lost its CPU for a moment can be several times too long, and must not pull its
// neighbours along.
static const double TOLERANCE = 0.05;

// What so much of a difference counts for, against a factor of e in a size.
static const double THREADS_WEIGHT = 3;
static const double COLD_WEIGHT = 3;
static const double HAS_WINDOW_WEIGHT = 3;
static const double ALIGNMENT_WEIGHT = 0.4;

static const struct {
    RateSizes sizes;
    const char *kind, *aux;
    const char *tags[OPERAND_COUNT];
} CLASSES[RATE_CLASS_COUNT] = {
    [RATE_MATMUL] = {SIZES_OF_PRODUCT, "matmul", "", {"ab", "ab", "ab"}},
    [RATE_PACKED_MATMUL] = {SIZES_OF_PRODUCT, "matmul", "", {"ab", "packed", "ab"}},
    [RATE_LINEAR] = {SIZES_OF_PRODUCT, "matmul", "", {"ab", "ba", "ab"}},
    [RATE_BLAS] = {SIZES_OF_PRODUCT, "matmul", "", {"ab", "ba", "ab"}},
    [RATE_CONVOLUTION] = {SIZES_OF_IMAGES,
                          "convolution",
                          "alg:convolution_direct",
                          {"any", "any", "any"}},
    [RATE_DEPTHWISE] = {SIZES_OF_IMAGES,
                        "convolution",
                        "alg:convolution_direct",
                        {"any", "any", "any"}},
    [RATE_IMAGE_REORDER] = {SIZES_OF_IMAGES, "reorder", "", {"abcd", NULL, "acdb"}},
    [RATE_BLOCKED_REORDER] = {SIZES_OF_IMAGES, "reorder", "", {"aBcd16b", NULL, "abcd"}},
    [RATE_WEIGHTS_REORDER] = {SIZES_OF_IMAGES, "reorder", "", {"abcd", NULL, "ABcd16b16a"}},
    [RATE_SOFTMAX] = {SIZES_OF_ROWS, "softmax", "alg:softmax_accurate axis:1", {"ab", NULL, "ab"}},
    [RATE_LAYER_NORM] = {SIZES_OF_ROWS, "layer_normalization", "flags:CH", {"ab", NULL, "ab"}},
    [RATE_BARE_NORM] = {SIZES_OF_ROWS, "layer_normalization", "flags:", {"ab", NULL, "ab"}},
    [RATE_GELU] = {SIZES_OF_ROWS, "eltwise", "alg:eltwise_gelu_erf", {"ab", NULL, "ab"}},
    [RATE_RELU] = {SIZES_OF_ROWS, "eltwise", "alg:eltwise_relu", {"ab", NULL, "ab"}},
};

// Rates of one kernel. Each group has a regression of its own.
typedef struct {
    RateClass rate_class;
    TypeFamily type;
    bool has_one_row; // libraries give such a product, as in decoding, a kernel of its own
} RateGroup;

static bool is_in_group(const Rate *rate, RateGroup group) {
    bool has_one_row = rate_sizes(rate->rate_class) == SIZES_OF_PRODUCT && rate->sizes[0] == 1;
    return rate->rate_class == group.rate_class && rate->type == group.type &&
           has_one_row == group.has_one_row;
}

RateSizes rate_sizes(RateClass rate_class) {
    return CLASSES[rate_class].sizes;
}

bool rate_is_reorder(RateClass rate_class) {
    return string_is(CLASSES[rate_class].kind, "reorder");
}

static Label convolution_shape(const Rate *rate) {
    const float *size = rate->sizes;
    double padding = floorf(size[4] / 2);
    double out = floor((size[1] + 2 * padding - size[4]) / size[5]) + 1;
    Label shape =
        label_printf("%smb%.0f_ic%.0foc%.0f",
                     rate->rate_class == RATE_DEPTHWISE ? FORMATTED("g%.0f", size[2]) : "", size[0],
                     size[2], size[3]);
    for (const char *axis = "hw"; *axis; axis++)
        shape = label_printf("%s_i%c%.0fo%c%.0fk%c%.0fs%c%.0fp%c%.0f", shape.text, *axis, size[1],
                             *axis, out, *axis, size[4], *axis, size[5], *axis, padding);
    return shape;
}

static Label shape_of(const Rate *rate) {
    const float *size = rate->sizes;
    if (rate_sizes(rate->rate_class) == SIZES_OF_ROWS)
        return label_printf("%.0fx%.0f", size[0], size[1]);
    if (rate_sizes(rate->rate_class) == SIZES_OF_PRODUCT)
        return label_printf("%.0fx%.0f:%.0fx%.0f", size[0], size[1], size[1], size[2]);
    if (rate->rate_class == RATE_WEIGHTS_REORDER)
        return label_printf("%.0fx%.0fx%.0fx%.0f", size[3], size[2], size[4], size[4]);
    if (rate_is_reorder(rate->rate_class))
        return label_printf("%.0fx%.0fx%.0fx%.0f", size[0], size[2], size[1], size[1]);
    return convolution_shape(rate);
}

const Op *rate_op(Catalog *catalog, const Rate *rate) {
    const __typeof__(*CLASSES) *its = &CLASSES[rate->rate_class];
    bool has_weights = its->tags[OPERAND_WEIGHTS];
    const char *type = rate->type == TYPE_INT8   ? "s8"
                       : rate->type == TYPE_BF16 ? "bf16"
                       : rate->type == TYPE_F16  ? "f16"
                                                 : "f32";
    Operands operands = has_weights && rate->type == TYPE_INT8
                            ? (Operands){.types = {"u8", type, "f32"}}
                            : (Operands){.types = {type, has_weights ? type : NULL, type}};
    memcpy(operands.tags, its->tags, sizeof operands.tags);
    // A narrow type's weights are interleaved to fill 32 bits.
    if (rate->rate_class == RATE_WEIGHTS_REORDER && rate->type != TYPE_F32)
        operands.tags[OPERAND_DST] = rate->type == TYPE_INT8 ? "AcdB16b32a4b" : "AcdB16b32a2b";
    Label shape = shape_of(rate);
    return catalog_add(catalog, &(Descriptor){.kind = slice_of(its->kind),
                                              .prop = slice_of("forward_inference"),
                                              .aux = slice_of(its->aux),
                                              .shape = slice_of(shape.text),
                                              .operands = operands});
}

static RateClass class_of(const Op *op) {
    Layout weights = op->tensors->weights->layout;
    if (op->op_kind == KIND_REORDER && op->tensors->src->tag != op->tensors->dst->tag)
        return op->is.packs ? RATE_WEIGHTS_REORDER
               : op->tensors->src->layout == LAYOUT_BLOCKED ||
                       op->tensors->dst->layout == LAYOUT_BLOCKED
                   ? RATE_BLOCKED_REORDER
                   : RATE_IMAGE_REORDER;
    if (op->op_class == CLASS_CONVOLUTION)
        return op->problem.n == 1 ? RATE_DEPTHWISE : RATE_CONVOLUTION;
    if (op_is_product(op))
        return op->op_class != CLASS_MATMUL || weights == LAYOUT_BLOCKED || weights == LAYOUT_PACKED
                   ? RATE_PACKED_MATMUL
               : weights == LAYOUT_TRANSPOSED ? RATE_LINEAR
                                              : RATE_MATMUL;
    return op->op_kind == KIND_SOFTMAX      ? RATE_SOFTMAX
           : op->op_kind == KIND_LAYER_NORM ? (op->is.affine ? RATE_LAYER_NORM : RATE_BARE_NORM)
           : op->op_kind == KIND_ELTWISE && op->is.algorithm != ALG_OTHER ? RATE_GELU
                                                                          : RATE_RELU;
}

// Rows that are a large power of two apart compete for the same places in a cache.
static double alignment_of(double columns) {
    int doublings = 0;
    while (doublings < 3 && fmod(columns, 256 << doublings) == 0)
        doublings++;
    return doublings;
}

// Ops are alike if their sizes are, by ratio. Nothing changes a product's kernel as much as having
// only a few rows.
static void find_place(const Op *op, RateClass rate_class, double threads, double cold_weights,
                       float place[RATE_AXES]) {
    const Problem *problem = &op->problem;
    double rows = fmax(1, problem->m);
    enum { SIZE, INNER, COLUMNS, THREADS, WEIGHTS, ALIGNMENT };
    bool is_timed_cold = op->op_class == CLASS_MATMUL || rate_class == RATE_WEIGHTS_REORDER;
    double axes[RATE_AXES] = {[SIZE] = log(fmax(1, problem->src)),
                              [INNER] = log(fmax(1, problem->n)) / 2,
                              [THREADS] = THREADS_WEIGHT * log(threads),
                              [WEIGHTS] = is_timed_cold ? COLD_WEIGHT * cold_weights : 0};
    if (op_is_product(op)) {
        axes[SIZE] = log(rows) - 2 / rows;
        axes[INNER] = log(fmax(1, problem->k));
        axes[COLUMNS] = log(fmax(1, rate_class == RATE_DEPTHWISE ? problem->batch : problem->n));
    }
    // A convolution's weights are never timed cold, and its window matters instead.
    if (problem->channels > 0)
        axes[WEIGHTS] = log(fmax(1, op_window(op)));
    if (rate_class == RATE_WEIGHTS_REORDER)
        axes[INNER] = HAS_WINDOW_WEIGHT * (problem->rank > 2 && problem->n > 1);
    if (rate_class == RATE_MATMUL || rate_class == RATE_LINEAR)
        axes[ALIGNMENT] =
            ALIGNMENT_WEIGHT * alignment_of(rate_class == RATE_MATMUL ? problem->n : problem->k);
    for (size_t axis = 0; axis < RATE_AXES; axis++)
        place[axis] = (float)(axes[axis] / REACH);
}

// The logarithm of its time over the roofline's prediction.
static double excess_of(Rate *rate, const Machine *machine, Catalog *catalog) {
    const Op *op = rate_op(catalog, rate);
    Roofline cpu = machine->roofline;
    roofline_set_threads(&cpu, rate->threads);
    find_place(op, rate->rate_class, roofline_cores(&cpu, rate->threads), rate->cold_weights,
               rate->place);
    double excess =
        log(rate->us * NS_PER_US /
            roofline_estimate(&cpu, op, (Conditions){rate->cold_weights, false}).predicted);
    return isfinite(excess) ? excess : 0;
}

static void fit_group(Machine *machine, RateGroup group, Catalog *catalog) {
    Rate *members[MOST_RATES];
    const float *places[MOST_RATES];
    double excesses[MOST_RATES];
    size_t count = 0;
    for (Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        if (!is_in_group(rate, group))
            continue;
        members[count] = rate;
        places[count] = rate->place;
        excesses[count++] = excess_of(rate, machine, catalog);
    }
    double median =
        count ? regression_fit(places, RATE_AXES, excesses, count, NOISE, TOLERANCE) : 0;
    for (size_t i = 0; i < count; i++) {
        members[i]->share_of_median = (float)(median / (double)count);
        members[i]->weight = (float)excesses[i];
    }
}

void rates_prepare(Machine *machine) {
    AUTO(catalog_free) Catalog catalog = {0};
    for (RateClass rate_class = 0; rate_class < RATE_CLASS_COUNT; rate_class++) {
        for (TypeFamily type = 0; type < TYPE_COMPLEX; type++) {
            fit_group(machine, (RateGroup){rate_class, type, false}, &catalog);
            fit_group(machine, (RateGroup){rate_class, type, true}, &catalog);
        }
    }
}

bool rates_cover(const Machine *machine, TypeFamily type) {
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        if (rate->type == type && rate->rate_class != RATE_BLAS)
            return true;
    }
    return false;
}

size_t rates_thread_counts(const Machine *machine, RateClass rate_class) {
    uint16_t first = 0;
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        if (rate->rate_class == rate_class && first && rate->threads != first)
            return 2;
        first = rate->rate_class == rate_class ? rate->threads : first;
    }
    return first > 0;
}

bool rates_want_blas(const Op *op) {
    return op->is.blas && op_is_product(op) && op->tensors->src->family == TYPE_F32;
}

static bool has_blas_rates(const Machine *machine, const Op *op) {
    return rates_want_blas(op) && op->source == machine->blas &&
           op->tensors->weights->layout != LAYOUT_PACKED;
}

static bool was_timed(const Machine *machine, RateGroup group) {
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        if (is_in_group(rate, group))
            return true;
    }
    return false;
}

// For a machine file that lacks a class.
static RateClass stand_in_for(RateClass rate_class) {
    switch (rate_class) {
    case RATE_LINEAR:
        return RATE_MATMUL;
    case RATE_BLOCKED_REORDER:
        return RATE_IMAGE_REORDER;
    case RATE_IMAGE_REORDER:
    case RATE_WEIGHTS_REORDER:
        return RATE_RELU;
    default:
        return rate_class;
    }
}

// The op's own group if it was timed, or else the nearest that was.
static RateGroup group_for(const Machine *machine, const Op *op) {
    RateGroup own = {has_blas_rates(machine, op) ? RATE_BLAS : class_of(op),
                     op->tensors->src->family, op_is_product(op) && op->problem.m == 1};
    if (own.type == TYPE_F32 && op_is_product(op) &&
        op_precision(op, machine->roofline.isa) == PRECISION_BF16)
        own.type = TYPE_BF16;
    // The f32 rates can stand in for a type that was not timed, but not for its products.
    TypeFamily other_type = own.type == TYPE_OTHER || !op_is_product(op) ? TYPE_F32 : own.type;
    for (RateClass rate_class = own.rate_class;; rate_class = stand_in_for(rate_class)) {
        RateGroup choices[] = {{rate_class, own.type, own.has_one_row},
                               {rate_class, own.type, false},
                               {rate_class, other_type, own.has_one_row},
                               {rate_class, other_type, false}};
        for (size_t i = 0; i < COUNT_OF(choices); i++) {
            if (was_timed(machine, choices[i]))
                return choices[i];
        }
        if (stand_in_for(rate_class) == rate_class)
            return own;
    }
}

double rates_correction(const Machine *machine, const Op *op, Conditions conditions) {
    const Roofline *cpu = &machine->roofline;
    if (!machine->rate_count)
        return 1;
    RateGroup group = group_for(machine, op);
    float place[RATE_AXES];
    find_place(op, group.rate_class, conditions.one_thread ? 1 : roofline_cores(cpu, cpu->threads),
               op->problem.batched ? 0 : conditions.cold_weights, place);
    double excess = 0;
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        if (is_in_group(rate, group))
            excess += rate->share_of_median +
                      rate->weight * regression_likeness(place, rate->place, RATE_AXES);
    }
    return exp(excess);
}

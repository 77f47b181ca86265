#include "parse/problem.h"

#include <math.h>

#include "base/interner.h"
#include "parse/extras.h"

enum { MOST_TAPS = 1024 };

// No tensor has more elements than a 64-bit index can count.
static const double MAX_ELEMENTS = 9.3e18;

#define HASH_OF(...)                                                                               \
    hash_slice((Slice){(const char *)(double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__})})

// Takes the next "2x3" off a list such as "2x3:3x4 2x4", which is part of an op's shape.
static bool take_dims(Slice *list, Dims *dims) {
    Slice text = slice_at_most(*list, strcspn(list->data, ": "));
    *list = slice_after(*list, text.length + (text.length < list->length));
    return dims_parse(dims, text);
}

// One tensor, as dimensions or as "mb2ic16ih9iw9".
static bool read_data(Slice text, Dims *dims) {
    static const char *const keys[] = {"x", "mb", "ic", "id", "ih", "iw"};
    Keyed keyed;
    if (!keyed_parse(&keyed, text))
        return take_dims(&text, dims);
    dims->rank = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        double size = keyed_get(&keyed, keys[i], -1);
        if (size >= 0)
            dims->size[dims->rank++] = size;
    }
    return dims->rank > 0;
}

static void set_product(Problem *problem, double batch, double m, double k, double n) {
    problem->batch = batch;
    problem->m = m;
    problem->k = k;
    problem->n = n;
    problem->identity = HASH_OF(batch, m, k, n);
}

// `sides` right-hand sides serve the `batch` products. With one, the batch is only more rows.
static void set_matmul(Problem *problem, double batch, double sides, double m, double k, double n) {
    problem->batched = sides > 1;
    problem->src = batch * m * k;
    problem->weights = sides * k * n;
    problem->dst = batch * m * n;
    problem->sequence = (float)(batch > 1 || m == 1 ? m : 0);
    if (problem->batched) {
        set_product(problem, batch, m, k, n);
    } else {
        set_product(problem, 1, batch * m, k, n);
        problem->invariant = (uint32_t)HASH_OF(k, n);
    }
}

static double matmul_bias(const Op *op, const Dims *dst) {
    const char *mask = strstr(op->tensors->bias->flags, "_mask");
    return mask ? masked_elements(dst, leading_number(slice_of(mask + strlen("_mask")), 0))
                : dims_from_end(dst, 0);
}

// Each row meets the weights of its own group, as with a mixture of experts.
static bool read_grouped(Problem *problem, const Dims *src, const Dims *weights) {
    set_matmul(problem, 1, 1, src->size[0], src->size[1], weights->size[2]);
    problem->weights *= fmin(weights->size[0], src->size[0]);
    problem->rank = 2;
    return src->size[1] == weights->size[1];
}

static bool read_keyed_matmul(Problem *problem, Slice text) {
    // The GPU's gemm goes on with "_lda8" or "a_dt:f32".
    text = slice_at_most(text, strspn(text.data, "0123456789bmnk*-"));
    Keyed keyed;
    if (!keyed_parse(&keyed, text) || keyed.count < 3)
        return false;
    double batch = keyed_get(&keyed, "b", keyed_get(&keyed, "mb", 1));
    set_matmul(problem, batch, batch, keyed_get(&keyed, "m", 1), keyed_get(&keyed, "k", 1),
               keyed_get(&keyed, "n", 1));
    problem->bias = keyed_get(&keyed, "n", 1);
    problem->rank = batch > 1 ? 3 : 2;
    return true;
}

// Only the layout tells attention's two products apart when their sizes vary.
static void note_layout(const Op *op, Problem *problem) {
    if (problem->batched)
        problem->invariant = (uint32_t)hash_slice(slice_of(op->tensors->weights->tag));
}

static bool take_product(const Op *op, Problem *problem, const Product *product) {
    set_matmul(problem, product->batch, product->shared_weights ? 1 : product->batch, product->m,
               product->k, product->n);
    problem->rank = product->listed_batch ? 3 : 2;
    note_layout(op, problem);
    return true;
}

static bool read_matmul(const Op *op, Problem *problem, Slice text) {
    if (text.length && is_letter(text.data[0]))
        return read_keyed_matmul(problem, text);
    Dims src;
    Dims weights;
    if (!take_dims(&text, &src) || !take_dims(&text, &weights))
        return false;
    if (strstr(op->tensors->src->tag, "grouped") && src.rank == 2 && weights.rank == 3)
        return read_grouped(problem, &src, &weights);
    if (src.rank < 2 || src.rank != weights.rank ||
        dims_from_end(&src, 0) != dims_from_end(&weights, 1))
        return false;
    Dims dst = src;
    double batch = 1;
    double sides = 1;
    for (size_t i = 0; i + 2 < src.rank; i++) {
        dst.size[i] = src.size[i] == 1 ? weights.size[i] : src.size[i];
        batch *= dst.size[i];
        sides *= weights.size[i];
    }
    dst.size[dst.rank - 1] = dims_from_end(&weights, 0);
    double blocks = op->op_kind == KIND_BRGEMM ? leading_number(field_value(op->aux, "bs"), 1) : 1;
    set_matmul(problem, batch, sides, dims_from_end(&src, 1), blocks * dims_from_end(&src, 0),
               dims_from_end(&weights, 0));
    problem->src = blocks * dims_product(&src);
    problem->bias = matmul_bias(op, &dst);
    problem->rank = (uint8_t)src.rank;
    extras_read(op, &dst, problem);
    note_layout(op, problem);
    return true;
}

// Several groups, joined by '+', count as so many of the largest as have their work.
static bool read_groups(const Op *op, Problem *problem, Slice text) {
    Problem sum = {0};
    double work = 0;
    while (text.length) {
        Problem group = {.needed = 1};
        if (!read_matmul(op, &group, slice_take(&text, '+')))
            return false;
        if (group.m * group.k * group.n >= problem->m * problem->k * problem->n)
            *problem = group;
        work += group.batch * group.m * group.k * group.n;
        sum.src += group.src;
        sum.weights += group.weights;
        sum.dst += group.dst;
    }
    problem->batch = work > 0 ? work / (problem->m * problem->k * problem->n) : 0;
    problem->src = sum.src;
    problem->weights = sum.weights;
    problem->dst = sum.dst;
    problem->identity = hash_slice(slice_of(op->shape));
    problem->batched = true;
    return true;
}

// Two products per head: k is the keys' length, and n the two head sizes together.
static bool read_sdpa(const Op *op, Problem *problem, Slice text) {
    Dims query;
    Dims key;
    Dims value;
    if (!take_dims(&text, &query) || !take_dims(&text, &key) || !take_dims(&text, &value))
        return false;
    double heads = dims_from_end(&query, 2) * dims_from_end(&query, 3);
    set_product(problem, heads, dims_from_end(&query, 1), dims_from_end(&key, 0),
                dims_from_end(&query, 0) + dims_from_end(&value, 0));
    problem->src = dims_product(&query);
    problem->weights = dims_product(&key) + dims_product(&value);
    problem->dst = heads * problem->m * dims_from_end(&value, 0);
    problem->sequence = (float)problem->m;
    problem->batched = true;
    problem->invariant = (uint32_t)HASH_OF(problem->n);
    const Tensor *mask = op_tensor(op, "msk");
    problem->extra_bytes =
        mask ? (slice_is_one_of(field_value(op->aux, "msk"), "1d buffer_1d") ? 1 : problem->m) *
                   problem->k * mask->bits / 8
             : 0;
    return true;
}

// The share of a kernel's taps that fall on the image rather than on its padding.
static double taps_inside(const Keyed *keyed, bool transposed) {
    double share = 1;
    for (const char *axis = "dhw"; *axis; axis++) {
        double size[6];
        for (int i = 0; i < 6; i++)
            size[i] = keyed_get(keyed, (char[]){"ioksdp"[i], *axis, '\0'}, i < 4);
        double read = size[transposed];
        double places = size[!transposed];
        double stride = fmax(1, size[3]);
        double inside = 0;
        int taps = (int)fmin(size[2], MOST_TAPS);
        for (int tap = 0; tap < taps; tap++) {
            double offset = tap * (size[4] + 1) - size[5];
            inside += fmax(0, fmin(places - 1, floor((read - 1 - offset) / stride)) -
                                  fmax(0, ceil(-offset / stride)) + 1);
        }
        share *= places * taps > 0 ? inside / (places * taps) : 1;
    }
    return share;
}

static bool read_window(const Op *op, Problem *problem, const Keyed *keyed) {
    double images = keyed_get(keyed, "mb", 1);
    double groups = fmax(1, keyed_get(keyed, "g", 1));
    double in = keyed_get(keyed, "ic", 1);
    double out = keyed_get(keyed, "oc", in);
    double kernel = keyed_volume(keyed, 'k');
    double inputs = images * keyed_volume(keyed, 'i');
    double outputs = images * keyed_volume(keyed, 'o');
    problem->src = inputs * in;
    problem->dst = outputs * out;
    problem->rank = keyed_get(keyed, "id", 0) > 0 ? 5 : keyed_get(keyed, "ih", 0) > 0 ? 4 : 3;
    if (op->op_class == CLASS_CONVOLUTION) {
        set_product(problem, groups, op->op_kind == KIND_DECONVOLUTION ? inputs : outputs,
                    in / groups * kernel, out / groups);
        problem->weights = out * problem->k;
        problem->bias = out;
        problem->channels = (float)in;
        problem->images = (float)images;
        problem->needed = (float)taps_inside(keyed, op->op_kind == KIND_DECONVOLUTION);
    } else {
        set_product(problem, 1, outputs, kernel, out);
    }
    Dims dst = keyed_spatial(keyed, 'o', (Dims){2, {images, out}});
    extras_read(op, &dst, problem);
    uint64_t fixed = HASH_OF(groups, in, out, kernel, keyed_get(keyed, "kw", 1),
                             keyed_volume(keyed, 's'), keyed_get(keyed, "dw", 0));
    problem->invariant = (uint32_t)fixed;
    problem->identity = hash_combine(fixed, HASH_OF(images, inputs, outputs));
    return true;
}

static bool read_rnn(const Op *op, Problem *problem, const Keyed *keyed) {
    // The hidden size has been called dhc, dic and, at first, sc.
    double hidden = keyed_get(keyed, "dhc", keyed_get(keyed, "dic", keyed_get(keyed, "sc", 0)));
    double input = keyed_get(keyed, "slc", keyed_get(keyed, "ic", 0));
    double state = keyed_get(keyed, "sic", hidden);
    double gates = strstr(op->aux, "lstm") ? 4 : strstr(op->aux, "gru") ? 3 : 1;
    double cells =
        keyed_get(keyed, "l", 1) * keyed_get(keyed, "d", strstr(op->aux, "bidirectional") ? 2 : 1);
    double steps = keyed_get(keyed, "t", 1) * keyed_get(keyed, "mb", 1);
    const Tensor *projection = op_tensor(op, "wei_proj");
    bool projects = projection && projection->bits;
    double output = projects ? keyed_get(keyed, "dic", hidden) : hidden;
    set_product(problem, cells, steps, input + state, gates * hidden);
    problem->weights = cells * (problem->k * problem->n + (projects ? hidden * output : 0));
    problem->bias = cells * problem->n;
    problem->time_steps = (float)keyed_get(keyed, "t", 1);
    problem->src = steps * input;
    problem->dst = steps * output * (strstr(op->aux, "concat") ? 2 : 1);
    problem->invariant = (uint32_t)HASH_OF(cells, problem->k, problem->n);
    return hidden > 0;
}

static bool read_dense(const Op *op, Problem *problem, const Keyed *keyed) {
    double out = keyed_get(keyed, "oc", -1);
    set_matmul(problem, 1, 1, keyed_get(keyed, "mb", 1),
               keyed_get(keyed, "ic", 1) * keyed_volume(keyed, 'i'), out);
    problem->bias = out;
    problem->rank = 2;
    extras_read(op, &(Dims){2, {problem->m, out}}, problem);
    if (op->op_kind == KIND_GATED_MLP) {
        problem->weights *= 3;
        problem->dst = problem->src;
    }
    return out >= 0;
}

static double lrn_window(const Op *op, const Dims *dims) {
    Keyed keyed;
    double side = keyed_parse(&keyed, slice_of(op->shape)) ? keyed_get(&keyed, "ls", 5) : 5;
    return strstr(op->aux, "within") && dims->rank > 2 ? pow(side, (double)dims->rank - 2) : side;
}

// Sizes that follow from the tensors after the first, or from their number.
static bool read_other_tensors(const Op *op, Problem *problem, Slice list, const Dims *first) {
    Dims other = *first;
    take_dims(&list, &(Dims){0});
    switch (op->op_kind) {
    case KIND_BINARY:
        if (!take_dims(&list, &other) || other.rank != first->rank)
            return false;
        problem->weights = dims_product(&other);
        for (size_t i = 0; i < other.rank; i++)
            other.size[i] = other.size[i] == 1 ? first->size[i] : other.size[i];
        problem->dst = dims_product(&other);
        // Its condition has a byte per element.
        if (string_is(op->alg, "select"))
            problem->extra_bytes = take_dims(&list, &other) ? dims_product(&other) : problem->dst;
        return true;
    case KIND_PRELU:
        problem->weights = take_dims(&list, &other) ? dims_product(&other) : 0;
        return true;
    case KIND_REDUCTION:
    case KIND_RESAMPLING:
        if (!take_dims(&list, &other))
            return false;
        problem->dst = dims_product(&other);
        return true;
    case KIND_CONCAT:
        // The oldest versions give only the result, and later ones add it after a blank.
        list = slice_word_at(op->shape, 0);
        for (problem->src = 0; list.length && take_dims(&list, &other);)
            problem->src += dims_product(&other);
        problem->dst = problem->src;
        return true;
    case KIND_SUM:
        problem->k =
            leading_number(field_value(op->aux, "num"), fmax(1, (double)op->tensors->count - 1));
        problem->src *= problem->k;
        return true;
    case KIND_LRN:
        problem->k = lrn_window(op, first);
        return true;
    default:
        return true;
    }
}

static bool read_plain(const Op *op, Problem *problem, Slice text) {
    Dims dims;
    if (!read_data(text, &dims))
        return false;
    bool by_row = op->op_kind == KIND_LAYER_NORM || op->op_kind == KIND_SOFTMAX;
    double axis = leading_number(field_value(op->aux, "axis"), MAX_RANK);
    double width = by_row || dims.rank < 4 ? dims_from_end(&dims, 0) : dims.size[1];
    if (op->op_kind == KIND_SOFTMAX && axis < (double)dims.rank)
        width = dims.size[(size_t)axis];
    problem->src = problem->dst = dims_product(&dims);
    set_product(problem, 1, width > 0 ? problem->src / width : 0, 1, width);
    problem->rank = (uint8_t)dims.rank;
    if (!read_other_tensors(op, problem, text, &dims))
        return false;
    extras_read(op, &dims, problem);
    Slice sizes = {(const char *)dims.size, dims.rank * sizeof *dims.size};
    problem->identity =
        hash_combine(hash_slice(sizes), HASH_OF(problem->src, problem->weights, problem->dst));
    // A saved report does not say how many tensors these two read.
    if (op->op_kind == KIND_CONCAT || op->op_kind == KIND_SUM)
        problem->identity = HASH_OF(problem->dst, axis);
    // Other kinds also run on attention scores, whose width is the sequence length.
    if (op->op_class == CLASS_NORM || op->op_class == CLASS_ACTIVATION ||
        op->op_class == CLASS_REORDER) {
        problem->invariant = (uint32_t)HASH_OF(width);
        problem->sequence = (float)(dims.rank == 3 ? dims.size[1] : 0);
    }
    return true;
}

static bool read_sizes(const Op *op, Problem *problem) {
    Slice text = slice_of(op->shape);
    Keyed keyed;
    switch (op->op_kind) {
    case KIND_UNKNOWN:
    case KIND_PARTITION:
        return false;
    case KIND_MATMUL:
    case KIND_GEMM_API:
    case KIND_BRGEMM:
        return slice_find(text, "+") ? read_groups(op, problem, text)
                                     : read_matmul(op, problem, text);
    case KIND_SDPA:
        return read_sdpa(op, problem, text);
    case KIND_CONVOLUTION:
    case KIND_DECONVOLUTION:
    case KIND_POOLING:
        return keyed_parse(&keyed, text) && read_window(op, problem, &keyed);
    case KIND_RESAMPLING:
        return keyed_parse(&keyed, text) ? read_window(op, problem, &keyed)
                                         : read_plain(op, problem, text);
    case KIND_INNER_PRODUCT:
    case KIND_GATED_MLP:
        return keyed_parse(&keyed, text) && read_dense(op, problem, &keyed);
    case KIND_RNN:
        return keyed_parse(&keyed, text) && read_rnn(op, problem, &keyed);
    default:
        return read_plain(op, problem, text);
    }
}

void problem_parse(Op *op, const Product *product) {
    Problem problem = {.needed = 1};
    bool read = product->batch > 0 ? take_product(op, &problem, product) : read_sizes(op, &problem);
    problem.known = read && problem.src < MAX_ELEMENTS && problem.weights < MAX_ELEMENTS &&
                    problem.dst < MAX_ELEMENTS &&
                    problem.batch + problem.m + problem.k + problem.n < MAX_ELEMENTS;
    if (!problem.known)
        problem = (Problem){.identity = hash_slice(slice_of(op->shape))};
    // The log does not say how many elements of a sparse tensor there are.
    if (op->op_kind == KIND_MATMUL && !strstr(op->tensors->src->tag, "grouped") &&
        (op->tensors->src->layout == LAYOUT_SPARSE ||
         op->tensors->weights->layout == LAYOUT_SPARSE))
        problem = (Problem){.identity = problem.identity, .invariant = problem.invariant};
    if (!op->tensors->bias->bits)
        problem.bias = 0;
    if (op->op_kind == KIND_PARTITION)
        problem.invariant = (uint32_t)hash_slice(slice_of(op->aux));
    op->problem = problem;
}

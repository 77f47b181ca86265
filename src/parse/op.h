// An op: one distinct descriptor, typed and free of its dialect. Ops are immutable, and their
// strings are printable and interned, so equal strings of two ops are the same pointer.
#pragma once

#include <stdint.h>

#include "base/slice.h"
#include "base/units.h"
#include "parse/isa.h"

typedef enum {
    SOURCE_ONEDNN,
    SOURCE_MKL,
    SOURCE_ZENDNN,
    SOURCE_OPENBLAS, // run times the products of these four, which log nothing
    SOURCE_BLIS,
    SOURCE_ARMPL,
    SOURCE_OTHER_BLAS,
    SOURCE_MODULE, // a module's span, in which no product was logged
    SOURCE_COUNT
} Source;

typedef enum {
    CLASS_MATMUL,
    CLASS_ATTENTION,
    CLASS_CONVOLUTION,
    CLASS_RNN,
    CLASS_SOFTMAX,
    CLASS_NORM,
    CLASS_ACTIVATION,
    CLASS_POOLING,
    CLASS_ELEMENTWISE,
    CLASS_REDUCTION,
    CLASS_REORDER,
    CLASS_MOVEMENT,
    CLASS_OTHER,
    CLASS_COUNT,
} OpClass;

// These take the classes of sampled functions too.
static inline bool class_is_product(unsigned op_class) {
    return op_class == CLASS_MATMUL || op_class == CLASS_ATTENTION ||
           op_class == CLASS_CONVOLUTION || op_class == CLASS_RNN;
}
static inline bool class_is_kernel(unsigned op_class) {
    return op_class < CLASS_COUNT && op_class != CLASS_OTHER;
}

// Kinds that share a problem syntax and a cost formula share a value.
typedef enum {
    KIND_UNKNOWN,
    KIND_CONVOLUTION,
    KIND_DECONVOLUTION,
    KIND_INNER_PRODUCT,
    KIND_MATMUL,
    KIND_GEMM_API,
    KIND_BRGEMM,
    KIND_SDPA,
    KIND_GATED_MLP,
    KIND_RNN,
    KIND_POOLING,
    KIND_BATCH_NORM,
    KIND_LAYER_NORM,
    KIND_GROUP_NORM,
    KIND_LRN,
    KIND_SOFTMAX,
    KIND_ELTWISE,
    KIND_BINARY,
    KIND_PRELU,
    KIND_REDUCTION,
    KIND_RESAMPLING,
    KIND_CONCAT,
    KIND_SUM,
    KIND_REORDER,
    KIND_SHUFFLE,
    KIND_TRANSFORM,
    KIND_ZERO_PAD,
    KIND_PARTITION,
} OpKind;

typedef enum { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS, BACKWARD } Direction;

typedef enum {
    LAYOUT_PLAIN,
    LAYOUT_TRANSPOSED, // its last two dimensions are swapped
    LAYOUT_CHANNELS_LAST,
    LAYOUT_BLOCKED,
    LAYOUT_PACKED, // in a BLAS's own, opaque form
    LAYOUT_SPARSE,
} Layout;

// Algorithms that differ in what they cost, or in what they say about a model.
typedef enum {
    ALG_OTHER,
    ALG_GELU_ERF,
    ALG_GELU_TANH,
    ALG_SWISH,
    ALG_SIGMOID, // an exp and a division
    ALG_TANH,    // or another long polynomial
    ALG_EXP,
    ALG_INTERPOLATING,
    ALG_WINOGRAD,
} Algorithm;

typedef enum { DEVICE_UNKNOWN, DEVICE_CPU, DEVICE_GPU } Device;

// What an op's text says beyond its sizes. Other folders ask these, and never search the text.
typedef struct {
    Isa isa;           // that its kernel's name shows
    uint8_t algorithm; // Algorithm
    uint8_t device;    // Device; of the source, for a copy between two
    uint8_t device_number;
    bool crosses_devices : 1;
    bool blas : 1;         // a BLAS routine, not a primitive: no creation or post-ops
    bool calls_blas : 1;   // its kernel is the external BLAS, whose own lines are then inside it
    bool calls_onednn : 1; // the same for a wrapper around oneDNN
    bool step : 1;         // one operation of a graph partition
    bool plain_gemm : 1;   // oneDNN's own GEMM, which has fast code for x86 only
    bool helper : 1;       // it only serves other ops, as reorders and a BLAS's packing do
    bool packs : 1;        // a reorder to or from a blocked layout of the kind that weights have
    bool one_thread : 1;
    bool reference : 1; // an unoptimized kernel
    bool generic : 1;   // one that takes what the fast ones decline, under another name than ref
    bool per_head : 1;  // a partition that runs its primitives per head, from all threads at once
    bool for_training : 1;
    bool user_scratchpad : 1;
    bool may_round : 1; // f32 inputs may be multiplied in a narrower type
    bool fuses_activation : 1;
    bool fuses_elementwise : 1;
    bool causal : 1;
    bool causal_from_end : 1; // the last query sees all keys
    bool given_statistics : 1;
    bool affine : 1;     // a norm with a scale or a shift
    bool rms : 1;        // a norm that subtracts no mean
    bool unreadable : 1; // it should have sizes, and those in the log are impossible
} Traits;

typedef struct {
    const char *name;       // src, wei, dst, ...
    const char *type;       // "" where the log has none, "undef" for an absent tensor
    const char *properties; // letters, such as 'a' for the format `any`
    const char *tag;
    const char *strides;
    const char *flags;
    unsigned bits;          // 0 when unknown
    double elements;        // graph tensors only
    uint8_t family;         // TypeFamily
    uint8_t layout;         // Layout
    bool tagged_as_weights; // 0.x names the dimensions, so its tags give weights away
} Tensor;

typedef struct {
    const char *types;   // "f32", or "u8:s8:f32" when they differ
    const char *layouts; // "abcd:aBcd8b"
    // These point into `all`, or to a tensor of empty strings. A binary's `weights` is its second
    // input.
    const Tensor *src;
    const Tensor *weights;
    const Tensor *bias;
    const Tensor *dst;
    size_t count;
    Tensor all[];
} Tensors;

typedef struct {
    // Element counts.
    double src;
    double weights;
    double bias;
    double dst;
    // A product-like op is `batch` products of (m x k) by (k x n). For others, m is the number
    // of rows, n their width (or the channel count) and k the inputs read per output.
    double batch;
    double m;
    double k;
    double n;
    float needed; // the share of the products that a kernel cannot skip, as it can those on padding
    float images; // a convolution's batch, or 0
    double extra_bytes; // of the tensors that post-ops, masks and conditions read
    double extra_flops; // of a fused depthwise convolution
    float sequence;     // tokens per sequence, or 0 when the shape does not show it
    float channels;     // input channels of a convolution, or 0
    float time_steps;   // of an RNN, or 0
    uint64_t identity;  // equal for the same problem in any dialect, layout or library
    uint32_t invariant; // the part of it that batch size and sequence length leave alone
    uint8_t rank;
    bool known;   // the sizes above could be read
    bool batched; // each product has its own right-hand side, as in attention
} Problem;

typedef struct {
    const char *engine;
    const char *kind;
    const char *impl;
    const char *prop;
    const char *attrs; // in the syntax of oneDNN 2.3 and later
    const char *aux;
    const char *shape;
    const char *alg; // without the kind's prefix: "gelu_erf"
    const Tensors *tensors;
    Problem problem;
    uint32_t id;
    uint8_t source;    // Source
    uint8_t op_class;  // OpClass
    uint8_t op_kind;   // OpKind
    uint8_t direction; // Direction
    Traits is;
} Op;

const char *source_name(Source source);
const char *source_title(Source source);
Source source_named(Slice name); // SOURCE_COUNT for an unknown one
bool source_is_blas(Source source);
bool source_has_log(Source source); // of its own
const char *class_name(OpClass op_class);

// A BLAS also runs convolutions, with the image in the place of the weights. A Linear layer's are
// transposed.
static inline bool op_may_convolve_in_blas(const Op *op) {
    return op->is.blas && op->tensors->weights->layout == LAYOUT_PLAIN;
}

static inline bool op_uses_gpu(const Op *op) {
    return op->is.device == DEVICE_GPU || op->is.crosses_devices;
}

// "eltwise gelu_erf", "convolution backward_data".
Label op_name(const Op *op);

// The shape, with a convolution's or a pooling's keyed sizes made readable.
Label op_short_shape(const Op *op);

// Name and short shape.
Label op_label(const Op *op);

// The same, with a Linear layer as "sgemm 1x768 -> 2048".
Label op_brief_label(const Op *op);

// The value of `key` in a field of blank-separated KEY:VALUE items; empty when absent.
Slice field_value(const char *field, const char *key);

// NULL when the op has no tensor of this name.
const Tensor *op_tensor(const Op *op, const char *name);

// Whether the kernel's name has `token` between its ':', '+' and '_'.
bool impl_has(const char *impl, const char *token);

static inline bool tensor_was_left_to_library(const Tensor *tensor) {
    return strchr(tensor->properties, 'a');
}

static inline bool op_is_linear(const Op *op) {
    return op->op_class == CLASS_MATMUL && op->problem.known && !op->problem.batched;
}

// The number of places in a convolution's window; 1 for any other op.
static inline double op_window(const Op *op) {
    const Problem *problem = &op->problem;
    return problem->channels > 0 ? problem->batch * problem->k / problem->channels : 1;
}

static inline bool op_is_gelu(const Op *op) {
    return op->is.algorithm == ALG_GELU_ERF || op->is.algorithm == ALG_GELU_TANH;
}

// GELU or SiLU over rows of features, as between a transformer's feed-forward products.
static inline bool op_is_feed_forward_activation(const Op *op) {
    return op->op_kind == KIND_ELTWISE && (op_is_gelu(op) || op->is.algorithm == ALG_SWISH) &&
           op->problem.known && op->problem.rank >= 2 && op->problem.rank <= 3;
}

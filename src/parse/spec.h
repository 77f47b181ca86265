// An op in full, as values: all that it takes to make the primitive again. It holds no pointer, so
// it can be changed freely and sent to another process.
#pragma once

#include "parse/op.h"
#include "parse/sizes.h"

enum { MOST_POST_OPS = 32, MOST_SCALED_ARGUMENTS = 6, MOST_WINDOW_AXES = 3, NO_MASK = -1 };

// A type, a tag or an algorithm, by oneDNN's name for it.
typedef struct {
    char text[48];
} Name;

Name name_of(Slice text);

typedef struct {
    Name type; // "" where the op has no such tensor
    Name tag;  // "any" leaves the layout to the library
    Dims dims;
    Dims strides; // of rank 0 where the tensor is dense
    bool library_chose;
    int signed_compensation; // these two are masks, or NO_MASK
    int zero_point_compensation;
} TensorSpec;

typedef enum {
    TENSOR_SRC,
    TENSOR_WEIGHTS, // or a binary's second input
    TENSOR_BIAS,
    TENSOR_DST,
    TENSOR_GRADIENT,
    TENSOR_STATISTICS,
    TENSOR_COUNT
} TensorRole;

// Of a convolution or a pooling. A dilation of 0 is none.
typedef struct {
    double kernel, stride, dilation, padding_before, padding_after;
} WindowAxis;

typedef enum { POST_SUM, POST_ELTWISE, POST_BINARY, POST_PRELU, POST_DEPTHWISE } PostOpType;

typedef struct {
    PostOpType type;
    Name algorithm; // of a depthwise convolution, its window: "k3s1p1"
    Name data_type;
    Name tag;
    Dims strides;
    int mask; // the dimensions of the result along which its operand varies
    int zero_point;
    double alpha, beta, scale;
} PostOp;

// The scales or zero points of one argument.
typedef struct {
    Name argument; // "src0", "wei", "dst"
    int mask;
    double value; // NAN unless the log gives it
    Name type;
    Dims groups;
    Name mode; // "host_scalar", "mx", "dynamic_fp" or ""
} Quantization;

typedef struct {
    Quantization items[MOST_SCALED_ARGUMENTS];
    size_t count;
} Quantizations;

// Attributes whose value is one word.
#define MODE_NAMES "scratchpad fpmath acc-mode rounding-mode deterministic"
enum {
    ATTR_SCRATCHPAD,
    ATTR_FPMATH,
    ATTR_ACCUMULATION,
    ATTR_ROUNDING,
    ATTR_DETERMINISTIC,
    ATTR_MODES
};

typedef struct {
    struct {
        PostOp items[MOST_POST_OPS];
        size_t count;
    } post_ops;
    Quantizations scales, zero_points, reductions;
    Name modes[ATTR_MODES];
    struct {
        bool is_on, has_offset, is_on_host;
        Name tag;
    } dropout;
    bool is_incomplete; // the log has more than fits here
} Attributes;

// A bit for each of these letters: given statistics, scale, shift, ReLU, add and ReLU, and RMS.
#define NORM_FLAG_LETTERS "GCHRAM"

typedef struct {
    Name direction;  // "left2right", "concat"
    Name activation; // "tanh", or ""
    Name flags;
    bool has_flags; // old versions print none
} RnnSpec;

typedef struct {
    enum { MASK_NONE, MASK_BUFFER, MASK_CAUSAL, MASK_CAUSAL_FROM_END } mask;
    bool divides_by_scale;
} AttentionSpec;

typedef struct {
    OpKind kind;
    Direction direction;
    bool for_training;
    Name algorithm;
    TensorSpec tensors[TENSOR_COUNT];
    WindowAxis window[MOST_WINDOW_AXES];
    double groups; // 0 where the weights have no dimension for them. A shuffle's is their size
    double axis;   // these three are NAN where the op has none
    double alpha;  // a reduction's p, and an LRN's window
    double beta;   // a reduction's eps, and an LRN's power
    int bias_mask; // of a matmul, or NO_MASK
    unsigned norm_flags;
    Name scale_type;   // of a norm's scale and shift, or ""
    Name runtime_dims; // masks of the dimensions that only a call gives, or ""
    double blocks;     // that a brgemm adds up, or NAN
    RnnSpec rnn;
    AttentionSpec attention;
    Attributes attributes;
} OpSpec;

// It reads what it can. Tensors have no dims where the log's sizes are unknown or of another kind.
void spec_read(OpSpec *spec, const Op *op);

// Whether the log leaves the layout to the library, or has one that only the library can make.
bool tensor_is_free(const Tensor *tensor);

// The dimensions that its tag names, or 0 if that is not made of the letters from a on.
size_t tensor_tag_rank(const TensorSpec *tensor);

// A dense, row-major tensor.
TensorSpec tensor_spec_plain(const char *type, Dims dims);

// The sizes of an operand that varies along the dimensions of `dims` whose bits are in `mask`.
Dims dims_masked(Dims dims, int mask);

void attributes_read(Attributes *attributes, const char *field);

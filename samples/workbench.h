// The little that the samples need of oneDNN's C API, for version 2.6 and for 3.x.
// Any failure ends the program.
#pragma once

#include <oneapi/dnnl/dnnl.h>

enum { MOST_ARGUMENTS = 3 };

// A tensor in the library's keeping.
typedef struct {
    dnnl_memory_t memory;
    float *values;
} Buffer;

// A primitive with its arguments.
typedef struct {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[MOST_ARGUMENTS];
    int argument_count;
} Step;

void workbench_open(void);

// Frees every buffer and step made so far.
void workbench_clear(void);
void workbench_close(void);

// Filled with small values. `sizes` ends in 0, and `strides` is NULL for a dense tensor.
Buffer buffer_new(const dnnl_dim_t *sizes, const dnnl_dim_t *strides);

// The same, of any type and in a layout that has a name. Each byte has one small value.
Buffer buffer_of_type(const dnnl_dim_t *sizes, dnnl_data_type_t type, dnnl_format_tag_t tag);

// Another shape over the same values.
Buffer buffer_view(Buffer base, const dnnl_dim_t *sizes, const dnnl_dim_t *strides);

#define SIZES(...) ((const dnnl_dim_t[]){__VA_ARGS__, 0})

Step step_matmul(Buffer src, Buffer weights, Buffer dst);
Step step_reorder(Buffer src, Buffer dst);
Step step_eltwise(dnnl_alg_kind_t algorithm, Buffer src, Buffer dst);

// Both work along the last dimension.
Step step_softmax(Buffer src, Buffer dst);
Step step_layer_norm(Buffer src, Buffer dst);

// A square convolution that keeps the image's size at stride 1, in layouts of the library's choice.
Step step_convolution(dnnl_dim_t batch, dnnl_dim_t in, dnnl_dim_t out, dnnl_dim_t side,
                      dnnl_dim_t kernel, dnnl_dim_t stride);

void step_run(const Step *step);

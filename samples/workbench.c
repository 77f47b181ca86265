#include "workbench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OBJECTS = 4096 };

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_memory_t memories[MOST_OBJECTS];
static dnnl_primitive_t primitives[MOST_OBJECTS];
static int memory_count;
static int primitive_count;

static void check(dnnl_status_t status, const char *what) {
    if (status != dnnl_success) {
        fprintf(stderr, "oneDNN cannot %s: status %d\n", what, status);
        exit(1);
    }
}

static int rank_of(const dnnl_dim_t *sizes) {
    int rank = 0;
    while (sizes[rank])
        rank++;
    return rank;
}

// Version 3 made descriptors opaque handles, and merged the two steps of describing a primitive.
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t Layout;
typedef dnnl_memory_desc_t OwnedLayout;
#define BORROW(layout) (layout)
#define RELEASE(layout) dnnl_memory_desc_destroy(layout)
#define BY_STRIDES dnnl_memory_desc_create_with_strides
#define BY_TAG dnnl_memory_desc_create_with_tag

static int rank_in(Layout layout) {
    int rank = 0;
    check(dnnl_memory_desc_query(layout, dnnl_query_ndims_s32, &rank), "describe a tensor");
    return rank;
}

#define DESCRIBE(plan, kind, ...)                                                                  \
    check(dnnl_##kind##_primitive_desc_create(plan, engine, __VA_ARGS__, NULL), "plan " #kind)
#else
typedef const dnnl_memory_desc_t *Layout;
typedef dnnl_memory_desc_t OwnedLayout;
#define BORROW(layout) (&(layout))
#define RELEASE(layout) (void)(layout)
#define BY_STRIDES dnnl_memory_desc_init_by_strides
#define BY_TAG dnnl_memory_desc_init_by_tag

static int rank_in(Layout layout) {
    return layout->ndims;
}

typedef dnnl_eltwise_desc_t dnnl_eltwise_forward_desc_t;
typedef dnnl_softmax_desc_t dnnl_softmax_forward_desc_t;
typedef dnnl_layer_normalization_desc_t dnnl_layer_normalization_forward_desc_t;
typedef dnnl_convolution_desc_t dnnl_convolution_forward_desc_t;

#define DESCRIBE(plan, kind, ...)                                                                  \
    do {                                                                                           \
        dnnl_##kind##_desc_t operation;                                                            \
        check(dnnl_##kind##_desc_init(&operation, __VA_ARGS__), "describe " #kind);                \
        check(dnnl_primitive_desc_create(plan, &operation, NULL, engine, NULL), "plan " #kind);    \
    } while (0)
#endif

void workbench_open(void) {
    check(dnnl_engine_create(&engine, dnnl_cpu, 0), "use the CPU");
    check(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags), "make a stream");
}

void workbench_clear(void) {
    while (primitive_count)
        dnnl_primitive_destroy(primitives[--primitive_count]);
    while (memory_count)
        dnnl_memory_destroy(memories[--memory_count]);
}

void workbench_close(void) {
    workbench_clear();
    dnnl_stream_destroy(stream);
    dnnl_engine_destroy(engine);
}

// Allocates unless `values` is given.
static Buffer buffer_in(Layout layout, float *values) {
    Buffer buffer = {0};
    void *handle = values ? values : DNNL_MEMORY_ALLOCATE; // NOLINT(performance-no-int-to-ptr)
    check(memory_count < MOST_OBJECTS ? dnnl_memory_create(&buffer.memory, layout, engine, handle)
                                      : dnnl_out_of_memory,
          "allocate");
    check(dnnl_memory_get_data_handle(buffer.memory, &handle), "map a tensor");
    memories[memory_count++] = buffer.memory;
    buffer.values = handle;
    size_t count = values ? 0 : dnnl_memory_desc_get_size(layout) / sizeof(float);
    for (size_t i = 0; i < count; i++)
        buffer.values[i] = (float)(i * 7 % 31) / 256 - 0.06F;
    return buffer;
}

Buffer buffer_view(Buffer base, const dnnl_dim_t *sizes, const dnnl_dim_t *strides) {
    OwnedLayout layout;
    check(BY_STRIDES(&layout, rank_of(sizes), sizes, dnnl_f32, strides), "describe a tensor");
    Buffer buffer = buffer_in(BORROW(layout), base.values);
    RELEASE(layout);
    return buffer;
}

Buffer buffer_new(const dnnl_dim_t *sizes, const dnnl_dim_t *strides) {
    return buffer_view((Buffer){0}, sizes, strides);
}

Buffer buffer_of_type(const dnnl_dim_t *sizes, dnnl_data_type_t type, dnnl_format_tag_t tag) {
    OwnedLayout layout;
    check(BY_TAG(&layout, rank_of(sizes), sizes, type, tag), "describe a tensor");
    Buffer buffer = buffer_in(BORROW(layout), NULL);
    memset(buffer.values, 0x3c, dnnl_memory_desc_get_size(BORROW(layout)));
    RELEASE(layout);
    return buffer;
}

static Layout layout_of(Buffer buffer) {
    Layout layout = NULL;
    check(dnnl_memory_get_memory_desc(buffer.memory, &layout), "describe a tensor");
    return layout;
}

// `weights` may be empty.
static Step step_from(dnnl_primitive_desc_t plan, Buffer src, Buffer weights, Buffer dst) {
    Step step = {.arguments = {{DNNL_ARG_SRC, src.memory},
                               {DNNL_ARG_DST, dst.memory},
                               {DNNL_ARG_WEIGHTS, weights.memory}},
                 .argument_count = weights.memory ? 3 : 2};
    check(primitive_count < MOST_OBJECTS ? dnnl_primitive_create(&step.primitive, plan)
                                         : dnnl_out_of_memory,
          "create a primitive");
    primitives[primitive_count++] = step.primitive;
    dnnl_primitive_desc_destroy(plan);
    return step;
}

Step step_matmul(Buffer src, Buffer weights, Buffer dst) {
    dnnl_primitive_desc_t plan = NULL;
    DESCRIBE(&plan, matmul, layout_of(src), layout_of(weights), NULL, layout_of(dst));
    return step_from(plan, src, weights, dst);
}

Step step_reorder(Buffer src, Buffer dst) {
    dnnl_primitive_desc_t plan = NULL;
    check(dnnl_reorder_primitive_desc_create(&plan, layout_of(src), engine, layout_of(dst), engine,
                                             NULL),
          "plan reorder");
    return step_from(plan, src, (Buffer){0}, dst);
}

// Version 3 describes the result of these three apart from their input.
#if DNNL_VERSION_MAJOR >= 3
#define IN_AND_OUT(src, dst) layout_of(src), layout_of(dst)
#define SOFTMAX_MODE dnnl_forward_inference, dnnl_softmax_accurate
#else
#define IN_AND_OUT(src, dst) layout_of(src)
#define SOFTMAX_MODE dnnl_forward_inference
#endif

Step step_eltwise(dnnl_alg_kind_t algorithm, Buffer src, Buffer dst) {
    dnnl_primitive_desc_t plan = NULL;
    DESCRIBE(&plan, eltwise_forward, dnnl_forward_inference, algorithm, IN_AND_OUT(src, dst), 0, 0);
    return step_from(plan, src, (Buffer){0}, dst);
}

Step step_softmax(Buffer src, Buffer dst) {
    dnnl_primitive_desc_t plan = NULL;
    DESCRIBE(&plan, softmax_forward, SOFTMAX_MODE, IN_AND_OUT(src, dst),
             rank_in(layout_of(src)) - 1);
    return step_from(plan, src, (Buffer){0}, dst);
}

Step step_layer_norm(Buffer src, Buffer dst) {
    dnnl_primitive_desc_t plan = NULL;
    DESCRIBE(&plan, layer_normalization_forward, dnnl_forward_inference, IN_AND_OUT(src, dst), NULL,
             1e-5F, 0);
    return step_from(plan, src, (Buffer){0}, dst);
}

#if DNNL_VERSION_MAJOR >= 3
#define STRIDES_AND_DILATION(strides) strides, NULL
#else
#define STRIDES_AND_DILATION(strides) strides
#endif

Step step_convolution(dnnl_dim_t batch, dnnl_dim_t in, dnnl_dim_t out, dnnl_dim_t side,
                      dnnl_dim_t kernel, dnnl_dim_t stride) {
    dnnl_dims_t padding = {kernel / 2, kernel / 2};
    dnnl_dims_t strides = {stride, stride};
    dnnl_dim_t out_side = (side + 2 * padding[0] - kernel) / stride + 1;
    dnnl_dims_t sizes[] = {
        {batch, in, side, side}, {out, in, kernel, kernel}, {batch, out, out_side, out_side}};
    OwnedLayout any[3];
    for (int i = 0; i < 3; i++)
        check(BY_TAG(&any[i], 4, sizes[i], dnnl_f32, dnnl_format_tag_any), "describe a tensor");
    dnnl_primitive_desc_t plan = NULL;
    DESCRIBE(&plan, convolution_forward, dnnl_forward_inference, dnnl_convolution_direct,
             BORROW(any[0]), BORROW(any[1]), NULL, BORROW(any[2]), STRIDES_AND_DILATION(strides),
             padding, padding);
    const dnnl_query_t roles[] = {dnnl_query_src_md, dnnl_query_weights_md, dnnl_query_dst_md};
    Buffer buffers[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] = buffer_in(dnnl_primitive_desc_query_md(plan, roles[i], 0), NULL);
        RELEASE(any[i]);
    }
    return step_from(plan, buffers[0], buffers[1], buffers[2]);
}

void step_run(const Step *step) {
    check(dnnl_primitive_execute(step->primitive, stream, step->argument_count, step->arguments),
          "run a primitive");
    check(dnnl_stream_wait(stream), "finish a primitive");
}

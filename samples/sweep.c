// Runs oneDNN primitives over many shapes, from cache-sized to DRAM-sized, to test predictions on.
//
//   sweep [SEED [f32 | bf16 | int8 | cold | linear | reorder]]
//
// Each seed gives other shapes, so a model that was tuned on some can be judged on the rest.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "workbench.h"

enum { SHAPES_PER_KIND = 10, FEWEST_RUNS = 7, MOST_RUNS = 200 };
static const double SECONDS_PER_SHAPE = 0.04;

static uint64_t random_state;

static double uniform(void) {
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(random_state >> 11) / 0x1p53;
}

// A multiple of `unit`, at a fraction `where` of the way from `low` to `high` on a log scale.
static dnnl_dim_t size_at(double where, double low, double high, dnnl_dim_t unit) {
    return unit * (dnnl_dim_t)fmax(1, round(low * pow(high / low, where) / (double)unit));
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void repeat(Step step) {
    double end = now() + SECONDS_PER_SHAPE;
    for (int run = 0; run < FEWEST_RUNS || (run < MOST_RUNS && now() < end); run++)
        step_run(&step);
    workbench_clear();
}

static void sweep_matmul(double where) {
    dnnl_dim_t m = size_at(where, 0.7, 3000, 1);
    dnnl_dim_t k = size_at(uniform(), 128, m > 256 ? 1536 : 6144, 64);
    dnnl_dim_t n = size_at(uniform(), 128, m > 256 ? 1536 : 6144, 64);
    repeat(step_matmul(buffer_new(SIZES(m, k), NULL), buffer_new(SIZES(k, n), NULL),
                       buffer_new(SIZES(m, n), NULL)));
}

// As in a CNN, smaller images have more channels.
static void sweep_convolution(double where) {
    dnnl_dim_t side = size_at(where, 7, 112, 1);
    dnnl_dim_t in = size_at(uniform(), 1500 / (double)side, 6000 / (double)side, 16);
    dnnl_dim_t out = size_at(uniform(), 1500 / (double)side, 6000 / (double)side, 16);
    dnnl_dim_t batch = size_at(uniform(), 1, 16, 1);
    dnnl_dim_t kernel = uniform() < 0.5 ? 1 : 3;
    repeat(step_convolution(batch, in, out, side, kernel, kernel > 1 && uniform() < 0.25 ? 2 : 1));
}

static void sweep_rows(double where) {
    for (int kind = 0; kind < 4; kind++) {
        dnnl_dim_t width = size_at(uniform(), 128, 4096, 64);
        dnnl_dim_t rows = size_at(where + (uniform() - 0.5) / SHAPES_PER_KIND,
                                  1.6e4 / (double)width, 3.2e7 / (double)width, 2);
        Buffer src = buffer_new(SIZES(rows, width), NULL);
        Buffer dst = buffer_new(SIZES(rows, width), NULL);
        repeat(kind == 0 ? step_softmax(src, dst)
               : kind == 1
                   ? step_layer_norm(src, dst)
                   : step_eltwise(kind == 2 ? dnnl_eltwise_gelu_erf : dnnl_eltwise_relu, src, dst));
    }
}

static void sweep_typed_matmul(double where, dnnl_data_type_t input, dnnl_data_type_t weights,
                               dnnl_format_tag_t tag) {
    dnnl_dim_t m = size_at(where, 0.7, 3000, 1);
    dnnl_dim_t k = size_at(uniform(), 256, 2048, 64);
    dnnl_dim_t n = size_at(uniform(), 256, 2048, 64);
    repeat(step_matmul(buffer_of_type(SIZES(m, k), input, dnnl_ab),
                       buffer_of_type(SIZES(k, n), weights, tag), buffer_new(SIZES(m, n), NULL)));
}

// What PyTorch does around a convolution: to its input, its weights and its result.
static void sweep_reorder(double where, int turn) {
    static const dnnl_format_tag_t tags[][2] = {
        {dnnl_abcd, dnnl_acdb}, {dnnl_abcd, dnnl_ABcd8b8a}, {dnnl_aBcd16b, dnnl_abcd}};
    dnnl_dim_t side = size_at(where, 7, 112, 1);
    dnnl_dim_t channels = size_at(uniform(), 1500 / (double)side, 12000 / (double)side, 16);
    dnnl_dim_t kernel = uniform() < 0.5 ? 1 : 3;
    const dnnl_dim_t *sizes = turn % 3 == 1
                                  ? SIZES(channels, channels, kernel, kernel)
                                  : SIZES(size_at(uniform(), 1, 16, 1), channels, side, side);
    repeat(step_reorder(buffer_of_type(sizes, dnnl_f32, tags[turn % 3][0]),
                        buffer_of_type(sizes, dnnl_f32, tags[turn % 3][1])));
}

// A model whose weights are too large for the caches, with products of several sizes in each layer.
static void sweep_cold_weights(void) {
    enum { PRODUCTS = 6, LAYERS = 8, STEPS = PRODUCTS * LAYERS + 1 };
    Step steps[STEPS];
    for (int product = 0; product < PRODUCTS; product++) {
        dnnl_dim_t m = size_at((product + uniform()) / PRODUCTS, 0.5, 200, 1);
        dnnl_dim_t k = size_at(uniform(), 768, 2048, 64);
        dnnl_dim_t n = size_at(uniform(), 768, 2048, 64);
        for (int layer = 0; layer < LAYERS; layer++)
            steps[layer * PRODUCTS + product] =
                step_matmul(buffer_new(SIZES(m, k), NULL), buffer_new(SIZES(k, n), NULL),
                            buffer_new(SIZES(m, n), NULL));
    }
    steps[STEPS - 1] =
        step_softmax(buffer_new(SIZES(64, 4096), NULL), buffer_new(SIZES(64, 4096), NULL));
    for (int step = 0; step < FEWEST_RUNS * STEPS; step++)
        step_run(&steps[step % STEPS]);
}

int main(int count, char **arguments) {
    random_state =
        (count > 1 ? strtoull(arguments[1], NULL, 10) : 1) * UINT64_C(0x9e3779b97f4a7c15);
    workbench_open();
    const char *set = count > 2 ? arguments[2] : "f32";
    if (!strcmp(set, "cold"))
        sweep_cold_weights();
    for (int i = 0; i < SHAPES_PER_KIND; i++) {
        if (!strcmp(set, "bf16"))
            sweep_typed_matmul((i + uniform()) / SHAPES_PER_KIND, dnnl_bf16, dnnl_bf16, dnnl_ab);
        if (!strcmp(set, "int8"))
            sweep_typed_matmul((i + uniform()) / SHAPES_PER_KIND, dnnl_u8, dnnl_s8, dnnl_ab);
        if (!strcmp(set, "linear"))
            sweep_typed_matmul((i + uniform()) / SHAPES_PER_KIND, dnnl_f32, dnnl_f32, dnnl_ba);
        if (!strcmp(set, "reorder"))
            sweep_reorder((i + uniform()) / SHAPES_PER_KIND, i);
        if (strcmp(set, "f32") != 0)
            continue;
        sweep_matmul((i + uniform() / 2) / SHAPES_PER_KIND);
        sweep_matmul((i + 0.5 + uniform() / 2) / SHAPES_PER_KIND);
        sweep_convolution((i + uniform()) / SHAPES_PER_KIND);
        sweep_rows((i + 0.5) / SHAPES_PER_KIND);
    }
    workbench_close();
    return 0;
}

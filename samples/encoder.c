// A small transformer encoder on oneDNN, to have a real log to read.
//
//   encoder [--own-matmul] [--passes N] [--layers N]
//
// With --own-matmul it multiplies in plain C, as PyTorch does in MKL, and its log has no matmul.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workbench.h"

enum {
    TOKENS = 64,
    WIDTH = 256,
    HEADS = 4,
    HEAD = WIDTH / HEADS,
    HIDDEN = 4 * WIDTH,
    MOST_LAYERS = 64,
    STEPS_PER_LAYER = 12
};

// A matrix, or one per head, within a buffer.
typedef struct {
    Buffer buffer;
    dnnl_dim_t sizes[3];
    dnnl_dim_t strides[3];
} View;

// A primitive to run, or else a product to work out by hand.
typedef struct {
    Step step;
    View src;
    View weights;
    View dst;
} Task;

typedef struct {
    Task tasks[1 + MOST_LAYERS * STEPS_PER_LAYER];
    size_t count;
    bool own_matmul;
} Model;

static View matrix(Buffer buffer, dnnl_dim_t rows, dnnl_dim_t columns) {
    return (View){buffer, {1, rows, columns}, {rows * columns, columns, 1}};
}

static View by_head(Buffer buffer) {
    return (View){buffer, {HEADS, TOKENS, HEAD}, {HEAD, WIDTH, 1}};
}

static View transposed(View view) {
    return (View){view.buffer,
                  {view.sizes[0], view.sizes[2], view.sizes[1]},
                  {view.strides[0], view.strides[2], view.strides[1]}};
}

static Buffer buffer_of(View view) {
    return buffer_view(view.buffer, SIZES(view.sizes[0], view.sizes[1], view.sizes[2]),
                       view.strides);
}

static float *cell(const View *view, dnnl_dim_t batch, dnnl_dim_t row, dnnl_dim_t column) {
    return view->buffer.values + batch * view->strides[0] + row * view->strides[1] +
           column * view->strides[2];
}

// Kept out of line, as a library's would be, so that a sampler sees its name.
__attribute__((noinline)) static void my_own_matmul(const Task *task) {
    dnnl_dim_t columns = task->dst.sizes[2];
    dnnl_dim_t stride = task->weights.strides[2];
    for (dnnl_dim_t at = 0; at < task->dst.sizes[0] * task->dst.sizes[1]; at++) {
        dnnl_dim_t batch = at / task->dst.sizes[1];
        dnnl_dim_t row = at % task->dst.sizes[1];
        float *out = memset(cell(&task->dst, batch, row, 0), 0, (size_t)columns * sizeof(float));
        for (dnnl_dim_t k = 0; k < task->src.sizes[2]; k++) {
            float factor = *cell(&task->src, batch, row, k);
            const float *weights = cell(&task->weights, batch, k, 0);
            for (dnnl_dim_t column = 0; column < columns; column++)
                out[column] += factor * weights[column * stride];
        }
    }
}

static void add_step(Model *model, Step step) {
    model->tasks[model->count++].step = step;
}

static void add_product(Model *model, View src, View weights, View dst) {
    if (model->own_matmul)
        model->tasks[model->count++] = (Task){.src = src, .weights = weights, .dst = dst};
    else
        add_step(model, step_matmul(buffer_of(src), buffer_of(weights), buffer_of(dst)));
}

static Buffer add_linear(Model *model, Buffer src, dnnl_dim_t in, dnnl_dim_t out) {
    Buffer dst = buffer_new(SIZES(1, TOKENS, out), NULL);
    add_product(model, matrix(src, TOKENS, in), matrix(buffer_new(SIZES(in, out), NULL), in, out),
                matrix(dst, TOKENS, out));
    return dst;
}

static Buffer add_norm(Model *model, Buffer src) {
    Buffer dst = buffer_new(SIZES(1, TOKENS, WIDTH), NULL);
    add_step(model, step_layer_norm(src, dst));
    return dst;
}

// The residual additions are left out: they would change neither the log nor its times.
static Buffer add_layer(Model *model, Buffer input) {
    Buffer query = add_linear(model, input, WIDTH, WIDTH);
    Buffer key = add_linear(model, input, WIDTH, WIDTH);
    Buffer value = add_linear(model, input, WIDTH, WIDTH);
    View scores = {buffer_new(SIZES(HEADS, TOKENS, TOKENS), NULL),
                   {HEADS, TOKENS, TOKENS},
                   {(dnnl_dim_t)TOKENS * TOKENS, TOKENS, 1}};
    Buffer mixed = buffer_new(SIZES(HEADS, TOKENS, HEAD), NULL);
    add_product(model, by_head(query), transposed(by_head(key)), scores);
    add_step(model, step_softmax(scores.buffer, scores.buffer));
    add_product(model, scores, by_head(value), by_head(mixed));
    Buffer attended = add_norm(model, add_linear(model, mixed, WIDTH, WIDTH));
    Buffer hidden = add_linear(model, attended, WIDTH, HIDDEN);
    add_step(model, step_eltwise(dnnl_eltwise_gelu_erf, hidden, hidden));
    return add_norm(model, add_linear(model, hidden, HIDDEN, WIDTH));
}

static long count_from(const char *text, long most) {
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 0;
    return count > 0 && count <= most && !*end ? count : 0;
}

int main(int count, char **arguments) {
    static Model model;
    long passes = 8;
    long layers = 4;
    for (int i = 1; i < count && passes && layers; i++) {
        if (strcmp(arguments[i], "--own-matmul") == 0)
            model.own_matmul = true;
        else if (strcmp(arguments[i], "--layers") == 0)
            layers = count_from(arguments[++i], MOST_LAYERS);
        else
            passes =
                strcmp(arguments[i], "--passes") == 0 ? count_from(arguments[++i], 1000000) : 0;
    }
    if (!passes || !layers) {
        fputs("usage: encoder [--own-matmul] [--passes N] [--layers N]\n", stderr);
        return 2;
    }
    workbench_open();
    Buffer state = add_norm(&model, buffer_new(SIZES(1, TOKENS, WIDTH), NULL));
    for (long layer = 0; layer < layers; layer++)
        state = add_layer(&model, state);
    for (long pass = 0; pass < passes; pass++) {
        for (const Task *task = model.tasks; task < model.tasks + model.count; task++) {
            if (task->step.primitive)
                step_run(&task->step);
            else
                my_own_matmul(task);
        }
    }
    printf("encoder: %ld passes of %ld layers\n", passes, layers);
    workbench_close();
    return 0;
}

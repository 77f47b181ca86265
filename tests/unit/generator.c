#include "generator.h"

#include "infer/outline.h"
#include "suites.h"

typedef struct {
    unsigned layers;
    unsigned width;
} Sizes;

static unsigned between(Generator *generator, unsigned least, unsigned most) {
    return least + random_below(&generator->seed, most - least + 1);
}

static void end_line(Generator *generator, bool judged) {
    text_add(&generator->log, "\n");
    ARRAY_PUSH(generator->homes, judged ? generator->now : (Home){-1, -1});
}

static void emit_as(Generator *generator, const char *kind, const char *prop, const char *aux,
                    Label shape) {
    double ms = 1 + random_below(&generator->seed, 100) / 1000.0;
    text_printf(&generator->log,
                "onednn_verbose,v1,%.6f,primitive,exec,cpu,%s,jit,%s," F32_TENSORS ",,%s,%s,%g",
                1.7e12 + generator->clock, kind, prop, aux, shape.text, ms);
    generator->clock += ms + 0.25;
    end_line(generator, !string_is(kind, "reorder"));
}

static void emit(Generator *generator, const char *kind, const char *aux, Label shape) {
    emit_as(generator, kind, "undef", aux, shape);
}

void generate_linear(Generator *generator, unsigned rows, unsigned in, unsigned out) {
    if (generator->stray_reorders && between(generator, 0, 3) == 0)
        emit(generator, "reorder", "", label_printf("%ux%u", rows, in));
    emit(generator, "inner_product", "", label_printf("mb%uic%uoc%u", rows, in, out));
}

// Each thread has its own heads, and their lines arrive in any order.
static void emit_tiles(Generator *generator, unsigned rows, unsigned keys) {
    enum { TILES_PER_THREAD = 4 };
    unsigned done[8] = {0};
    for (unsigned left = TILES_PER_THREAD * generator->tile_threads; left;) {
        unsigned thread = between(generator, 0, generator->tile_threads - 1);
        if (done[thread] == TILES_PER_THREAD)
            continue;
        bool scores = done[thread]++ % 2 == 0;
        text_printf(
            &generator->log,
            "MKL_VERBOSE SGEMM(%c,N,%u,%u,%u,0x1,0x%x,64,0x3,64,0x4,0x5,64) 9.00us TID:%u NThr:1",
            scores ? 'T' : 'N', scores ? keys : 64, rows, scores ? 64 : keys, 16 + scores, thread);
        end_line(generator, true);
        left--;
    }
}

static void emit_attention(Generator *generator, unsigned width, unsigned rows, unsigned keys,
                           unsigned new_keys) {
    bool swapped = generator->swaps && new_keys == rows && between(generator, 0, 2) == 0;
    generate_linear(generator, rows, width, swapped ? width / 4 : width);
    if (new_keys) {
        generate_linear(generator, new_keys, width, swapped ? width : width / 4);
        generate_linear(generator, new_keys, width, width / 4);
    }
    if (generator->tile_threads) {
        emit_tiles(generator, rows, keys);
    } else {
        emit(generator, "matmul", "", label_printf("4x%ux64:4x64x%u", rows, keys));
        emit(generator, "softmax", "axis:2", label_printf("4x%ux%u", rows, keys));
        emit(generator, "matmul", "", label_printf("4x%ux%u:4x%ux64", rows, keys, keys));
    }
    generate_linear(generator, rows, width, width);
}

static void emit_dense(Generator *generator, unsigned width, unsigned rows) {
    generate_linear(generator, rows, width, 3 * width);
    emit(generator, "eltwise", "alg:eltwise_swish", label_printf("1x%ux%u", rows, 3 * width));
    if (generator->gated)
        generate_linear(generator, rows, width, 3 * width);
    generate_linear(generator, rows, 3 * width, width);
}

static void emit_feed_forward(Generator *generator, unsigned width, unsigned rows) {
    if (generator->type != MODEL_EXPERTS) {
        emit_dense(generator, width, rows);
        return;
    }
    generate_linear(generator, rows, width, 8);
    for (unsigned experts = rows == 1 ? 2 : between(generator, 2, 8); experts; experts--)
        emit_dense(generator, width, between(generator, 1, rows));
}

// `source` is the length of an encoder's output, or 0.
static void emit_layers(Generator *generator, Sizes model, unsigned rows, unsigned keys,
                        unsigned source) {
    for (generator->now.layer = 0; generator->now.layer < model.layers; generator->now.layer++) {
        emit_attention(generator, model.width, rows, keys, rows);
        if (source)
            emit_attention(generator, model.width, rows, source, keys == 1 ? source : 0);
        emit_feed_forward(generator, model.width, rows);
    }
}

static void end_pass(Generator *generator, unsigned width, unsigned outputs) {
    generator->now.layer = NO_LAYER;
    if (outputs)
        generate_linear(generator, 1, width, outputs);
    generator->now.pass++;
}

static void emit_request(Generator *generator, Sizes model, Sizes other) {
    unsigned length = between(generator, 20, 60);
    bool translates = generator->type == MODEL_TRANSLATOR;
    emit_layers(generator, translates ? other : model, length, length, 0);
    end_pass(generator, model.width, translates ? 0 : 50000);
    generator->prefills++;
    for (unsigned step = 0, steps = between(generator, 4, 9); step < steps; step++) {
        emit_layers(generator, model, 1, (translates ? 0 : length) + step + 1,
                    translates ? length : 0);
        end_pass(generator, model.width, 50000);
    }
}

static void emit_training_step(Generator *generator, Sizes model) {
    unsigned rows = between(generator, 20, 60);
    emit_layers(generator, model, rows, rows, 0);
    for (; generator->now.layer < (int64_t)2 * model.layers; generator->now.layer++) {
        const unsigned sizes[][2] = {{3, 1}, {1, 3}, {1, 1}};
        for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
            emit_as(generator, "inner_product", i % 2 ? "backward_weights" : "backward_data", "",
                    label_printf("mb%uic%uoc%u", rows, sizes[i / 2][0] * model.width,
                                 sizes[i / 2][1] * model.width));
    }
    end_pass(generator, model.width, 0);
}

static void emit_convolution(Generator *generator, unsigned in, unsigned out, unsigned kernel) {
    emit(generator, "convolution", "alg:convolution_direct",
         label_printf("mb1_ic%uoc%u_ih8oh8kh%ush1dh0ph0_iw8ow8kw%usw1dw0pw0", in, out, kernel,
                      kernel));
}

static void emit_cnn(Generator *generator, Sizes model) {
    unsigned channels = 1 + model.layers % 7;
    int64_t layer = 0;
    for (unsigned stage = 0, width = model.width; stage < 3;
         stage++, channels = width, width *= 2) {
        generator->now.layer = NO_LAYER;
        emit_convolution(generator, channels, width, 5);
        for (unsigned block = 0; block < 2 + (model.layers + stage) % 4; block++) {
            generator->now.layer = layer++;
            emit_convolution(generator, width, width / 4, 1);
            emit_convolution(generator, width / 4, width / 4, 3);
            emit_convolution(generator, width / 4, width, 1);
        }
    }
    end_pass(generator, channels, 1000);
}

static void emit_work(Generator *generator, Sizes model, Sizes other) {
    unsigned length = between(generator, 20, 60);
    if (generator->type == MODEL_CNN ||
        (generator->type == MODEL_TWO && between(generator, 0, 1))) {
        emit_cnn(generator, other);
    } else if (generator->type == MODEL_ENCODER || generator->type == MODEL_TWO) {
        emit_layers(generator, model, length, length, 0);
        end_pass(generator, model.width, model.width);
    } else if (generator->type == MODEL_TRAINING) {
        emit_training_step(generator, model);
    } else {
        emit_request(generator, model, other);
    }
}

Generator generator_new(uint64_t seed) {
    Generator g = {.seed = seed, .type = (ModelType)(seed % MODEL_COUNT)};
    Sizes model = {between(&g, 2, 14), 256 * between(&g, 1, 4)};
    Sizes other = {between(&g, 2, 14), model.width};
    g.gated = between(&g, 0, 1);
    g.swaps = between(&g, 0, 1);
    g.stray_reorders = between(&g, 0, 1);
    g.tile_threads = between(&g, 0, 4);
    ARRAY_EXTEND(g.homes, 1);
    text_add(&g.log, "onednn_verbose,v1,info,oneDNN v3.7.0 (commit N/A)");
    end_line(&g, false);
    for (unsigned i = between(&g, 0, 30); i > 0; i--)
        emit(&g, "reorder", "", label_printf("%ux%u", 3 * model.width, model.width));
    for (unsigned passes = between(&g, g.type == MODEL_TWO ? 16 : 5, 24); g.now.pass < passes;)
        emit_work(&g, model, other);
    return g;
}

void generator_free(Generator *generator) {
    text_free(&generator->log);
    free(generator->homes.items);
}

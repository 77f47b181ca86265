// Generates logs of models of random sizes and habits, and knows where each line belongs.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

typedef enum {
    MODEL_DECODER,
    MODEL_ENCODER,
    MODEL_EXPERTS,
    MODEL_TRANSLATOR,
    MODEL_TRAINING,
    MODEL_CNN,
    MODEL_TWO,
    MODEL_COUNT,
} ModelType;

typedef struct {
    int64_t pass; // -1 for a line that is not judged
    int64_t layer;
} Home;

typedef struct {
    uint64_t seed;
    ModelType type;
    bool gated;
    bool swaps; // Q and K change order
    bool stray_reorders;
    unsigned tile_threads; // 0: attention is two batched products
    unsigned prefills;
    Text log;
    double clock;
    Home now;          // after generating, `pass` is their number
    ARRAY(Home) homes; // by line, from 1
} Generator;

Generator generator_new(uint64_t seed);
void generator_free(Generator *generator);

void generate_linear(Generator *generator, unsigned rows, unsigned in, unsigned out);

// A model's sizes, from its Hugging Face config.json. Sizes that it does not give are 0.
#pragma once

#include "input/document.h"

typedef struct {
    double layers;
    double width;
    double feed_forward;
    double heads;
    double key_value_heads;
    double head_size;
    bool gated; // its feed-forward block has three products
} ModelConfig;

bool config_from_document(ModelConfig *config, const Document *document, Error *error);

// The frameworks that call oneDNN, and the traces they leave in a program's own output.
#pragma once

#include "base/slice.h"

typedef enum {
    FRAMEWORK_UNKNOWN,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_IPEX,
    FRAMEWORK_TENSORFLOW,
    FRAMEWORK_JAX,
    FRAMEWORK_ONNXRUNTIME,
    FRAMEWORK_OPENVINO,
    FRAMEWORK_VLLM,
    FRAMEWORK_CTRANSLATE2,
    FRAMEWORK_PADDLE,
    FRAMEWORK_NONE,
    FRAMEWORK_COUNT,
} Framework;

// The words that --framework takes, in the order above, after FRAMEWORK_UNKNOWN.
#define FRAMEWORK_WORDS                                                                            \
    "pytorch ipex tensorflow jax onnxruntime openvino vllm ctranslate2 paddle none"

const char *framework_title(Framework framework);
Slice framework_word(Framework framework);

// The framework whose start-up notice or source path is in `text`.
Framework framework_named_in(Slice text);

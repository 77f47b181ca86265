#include "parse/framework.h"

static const struct {
    const char *title;
    const char *trace;
} FRAMEWORKS[FRAMEWORK_COUNT] = {
    [FRAMEWORK_UNKNOWN] = {"an unknown framework", NULL},
    [FRAMEWORK_PYTORCH] = {"PyTorch", "-packages/torch/"},
    [FRAMEWORK_IPEX] = {"PyTorch with IPEX", "intel_extension_for_pytorch"},
    [FRAMEWORK_TENSORFLOW] = {"TensorFlow", " tensorflow/core/"},
    [FRAMEWORK_JAX] = {"JAX or XLA", "-packages/jax/"},
    [FRAMEWORK_ONNXRUNTIME] = {"ONNX Runtime", ":onnxruntime:"},
    [FRAMEWORK_OPENVINO] = {"OpenVINO", "-packages/openvino/"},
    [FRAMEWORK_VLLM] = {"vLLM", "-packages/vllm/"},
    [FRAMEWORK_CTRANSLATE2] = {"CTranslate2", "[ctranslate2]"},
    [FRAMEWORK_PADDLE] = {"Paddle", "-packages/paddle/"},
    [FRAMEWORK_NONE] = {"a program that calls oneDNN itself", NULL},
};

const char *framework_title(Framework framework) {
    return FRAMEWORKS[framework].title;
}

Slice framework_word(Framework framework) {
    return framework == FRAMEWORK_UNKNOWN ? slice_of("")
                                          : slice_word_at(FRAMEWORK_WORDS, framework - 1);
}

Framework framework_named_in(Slice text) {
    for (Framework framework = 0; framework < FRAMEWORK_COUNT; framework++) {
        if (FRAMEWORKS[framework].trace && slice_find(text, FRAMEWORKS[framework].trace))
            return framework;
    }
    return FRAMEWORK_UNKNOWN;
}

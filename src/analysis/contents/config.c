#include "analysis/contents/config.h"

#include <math.h>

#include "infer/outline.h"

#define LAYER_SPELLINGS                                                                            \
    "num_hidden_layers n_layers n_layer num_layers encoder_layers decoder_layers"

static const double LARGEST_SIZE = 1e7;

// The first of `spellings` that the object has.
static bool read_size(const Document *document, const json_t *object, const char *spellings,
                      double most, double *size, Error *error) {
    for (Slice rest = slice_of(spellings); rest.length;) {
        Label key = label_printf("%.*s", (int)strcspn(rest.data, " "), rest.data);
        slice_take(&rest, ' ');
        const json_t *value = json_object_get(object, key.text);
        if (!value || json_is_null(value))
            continue;
        *size = json_number_value(value);
        return (*size >= 1 && *size <= most && *size == floor(*size)) ||
               FAIL(error, "%s:%lu: field \"%s\" must be a whole number from 1 to %.0f",
                    document->name, document_line_of(document, key.text), key.text, most);
    }
    return true;
}

static bool is_gated(const json_t *object) {
    static const char *const keys[] = {"hidden_act", "hidden_activation", "feed_forward_proj"};
    const char *type = json_string_value(json_object_get(object, "model_type"));
    bool gated = type && string_starts(type, "gemma");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *activation = json_string_value(json_object_get(object, keys[i]));
        gated =
            gated || (activation && (string_is(activation, "silu") || strstr(activation, "glu") ||
                                     string_starts(activation, "gated")));
    }
    return gated;
}

bool config_from_document(ModelConfig *config, const Document *document, Error *error) {
    // A multimodal model keeps its language model's sizes one level down.
    const json_t *text = json_object_get(document->root, "text_config");
    const json_t *object = json_is_object(text) ? text : document->root;
    *config = (ModelConfig){.gated = is_gated(object)};
    bool good =
        read_size(document, object, LAYER_SPELLINGS, MAX_LAYERS_HINT, &config->layers, error) &&
        read_size(document, object, "hidden_size dim d_model n_embd", LARGEST_SIZE, &config->width,
                  error) &&
        read_size(
            document, object,
            "intermediate_size hidden_dim d_ff ffn_dim n_inner encoder_ffn_dim ffn_hidden_size",
            LARGEST_SIZE, &config->feed_forward, error) &&
        read_size(document, object,
                  "num_attention_heads n_heads n_head num_heads encoder_attention_heads",
                  LARGEST_SIZE, &config->heads, error) &&
        read_size(document, object, "num_key_value_heads num_kv_heads", LARGEST_SIZE,
                  &config->key_value_heads, error) &&
        read_size(document, object, "head_dim d_kv", LARGEST_SIZE, &config->head_size, error);
    return good && (config->layers > 0 ||
                    FAIL(error, "%s:1: it gives no number of layers (%s). Use --layers N",
                         document->name, LAYER_SPELLINGS));
}

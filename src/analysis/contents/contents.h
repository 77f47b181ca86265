// What a log contains, and what that suggests: the model's family and the framework.
#pragma once

#include "analysis/contents/config.h"
#include "profile/profile.h"

typedef enum { FAMILY_UNKNOWN, FAMILY_TRANSFORMER, FAMILY_CNN, FAMILY_RNN, FAMILY_MLP } Family;

typedef struct {
    Family family;
    const Op *witness; // an op that shows the family; NULL when only the config does
    Framework framework;
    const char *framework_sign; // why it is thought so; NULL when it was given

    bool has[CLASS_COUNT]; // fused, nested and MKL calls count
    bool has_linear;
    bool has_attention_products;
    const Op *blas_op; // the first, or NULL
    bool has_backward;
} Contents;

// `config` may be NULL, and `given` FRAMEWORK_UNKNOWN.
Contents contents_of(const Profile *profile, const ModelConfig *config, Framework given);

const char *family_name(Family family);

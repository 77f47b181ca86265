// The JSON that is the same for every call of an op, made once. Exports write millions of calls.
#pragma once

#include "profile/profile.h"
#include "report/json.h"

// A zeroed one with `describe` set is ready.
typedef struct {
    const Profile *profile;
    void (*describe)(const Op *op, OpClass op_class, cJSON *object);
    ARRAY(char *) by_op;
} Fragments;

// The members of the op's object, without its braces.
const char *fragment_of(Fragments *fragments, const Op *op);
void fragments_free(Fragments *fragments);

// The members of an object, which is freed. Free the result with cJSON_free().
char *json_members(cJSON *object);

// One member, with a text or null. Free it with cJSON_free().
char *json_text_member(const char *key, const char *text);

// Nanoseconds as a JSON number in a larger unit, exactly.
Label exact_label(int64_t ns, int64_t unit);

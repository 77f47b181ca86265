#include "infer/rules.h"

#include <stdlib.h>

#include "base/slice.h"

#define RULE_NAME(name) #name " "

bool rule_applies(InferRule rule) {
    enum { UNREAD = -2 };
    static int left_out = UNREAD;
    if (left_out == UNREAD) {
        const char *name = getenv("DNNLENS_WITHOUT_RULE");
        left_out = name ? slice_word_index(slice_of(name), INFER_RULES(RULE_NAME)) : -1;
    }
    return (int)rule != left_out;
}

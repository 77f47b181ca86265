#include "report/export/fragments.h"

char *json_members(cJSON *object) {
    char *text = alloc_checked(cJSON_PrintUnformatted(object));
    size_t length = strlen(text) - 2;
    memmove(text, text + 1, length);
    text[length] = '\0';
    cJSON_Delete(object);
    return text;
}

char *json_text_member(const char *key, const char *text) {
    cJSON *object = alloc_checked(cJSON_CreateObject());
    cJSON_AddItemToObjectCS(object, key,
                            alloc_checked(text ? cJSON_CreateString(text) : cJSON_CreateNull()));
    return json_members(object);
}

const char *fragment_of(Fragments *fragments, const Op *op) {
    ARRAY_EXTEND(fragments->by_op, op->id + 1);
    char **fragment = &fragments->by_op.items[op->id];
    if (!*fragment) {
        cJSON *object = alloc_checked(cJSON_CreateObject());
        fragments->describe(op, signature_class(fragments->profile->signatures, op), object);
        *fragment = json_members(object);
    }
    return *fragment;
}

void fragments_free(Fragments *fragments) {
    for (size_t i = 0; i < fragments->by_op.count; i++)
        cJSON_free(fragments->by_op.items[i]);
    free(fragments->by_op.items);
}

Label exact_label(int64_t ns, int64_t unit) {
    int digits = 0;
    for (int64_t rest = unit; rest > 1; rest /= 10)
        digits++;
    return label_printf("%lld.%0*lld", (long long)(ns / unit), digits, (long long)(ns % unit));
}

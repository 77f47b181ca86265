// JSON output, through cJSON. Unknown values become null, and times milliseconds.
#pragma once

#include <cjson/cJSON.h>

#include "report/table.h"

enum { JSON_FORMAT_VERSION = 1 };

// An object that starts with the format version.
cJSON *json_document_new(void);

cJSON *json_add_object(cJSON *object, const char *key);
cJSON *json_add_array(cJSON *object, const char *key);
cJSON *json_append_object(cJSON *array);

// Keys are not copied.
void json_add_text(cJSON *object, const char *key, const char *text);
void json_add_slice(cJSON *object, const char *key, Slice text);
void json_add_number(cJSON *object, const char *key, double number);
void json_add_ms(cJSON *object, const char *key, double ns);
void json_add_percent(cJSON *object, const char *key, double fraction);
void json_add_flag(cJSON *object, const char *key, bool flag);
void json_append_ms(cJSON *array, double ns);

// Adds what `describe` appends to the Text that it takes last.
#define JSON_DESCRIBE(object, key, describe, ...)                                                  \
    do {                                                                                           \
        Text described = {0};                                                                      \
        describe(__VA_ARGS__, &described);                                                         \
        json_add_text(object, key, described.data);                                                \
        text_free(&described);                                                                     \
    } while (0)

// Adds what has no column to a row's object.
typedef void RowExtra(const void *context, size_t index, cJSON *object);

cJSON *json_row(Table table, size_t index);
cJSON *json_add_table(cJSON *object, const char *key, Table table);

// These write the value and free it.
void json_write(FILE *out, cJSON *value);
void json_write_compact(FILE *out, cJSON *value);

// Writes the document with "rows" as its last member, one row at a time. `extra` may be NULL.
void json_write_with_rows(FILE *out, cJSON *document, Table table, RowExtra *extra);

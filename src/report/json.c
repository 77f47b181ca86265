#include "report/json.h"

#include <math.h>

static cJSON *attach(cJSON *object, const char *key, cJSON *value) {
    cJSON_AddItemToObjectCS(object, key, alloc_checked(value));
    return value;
}

static cJSON *number_of(CellType type, double number) {
    double value = cell_value(&(Column){.type = type}, (Cell){NULL, number});
    return alloc_checked(isnan(value) ? cJSON_CreateNull() : cJSON_CreateNumber(value));
}

cJSON *json_document_new(void) {
    cJSON *document = alloc_checked(cJSON_CreateObject());
    json_add_number(document, "format_version", JSON_FORMAT_VERSION);
    return document;
}

cJSON *json_add_object(cJSON *object, const char *key) {
    return attach(object, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *object, const char *key) {
    return attach(object, key, cJSON_CreateArray());
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = alloc_checked(cJSON_CreateObject());
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_add_text(cJSON *object, const char *key, const char *text) {
    attach(object, key, text && *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_slice(cJSON *object, const char *key, Slice text) {
    AutoText copy = {0};
    text_append(&copy, text);
    json_add_text(object, key, text_string(&copy));
}

void json_add_number(cJSON *object, const char *key, double number) {
    attach(object, key, number_of(CELL_NUMBER, number));
}

void json_add_ms(cJSON *object, const char *key, double ns) {
    attach(object, key, number_of(CELL_MS, ns));
}

void json_add_percent(cJSON *object, const char *key, double fraction) {
    attach(object, key, number_of(CELL_PERCENT, fraction));
}

void json_add_flag(cJSON *object, const char *key, bool flag) {
    attach(object, key, cJSON_CreateBool(flag));
}

void json_append_ms(cJSON *array, double ns) {
    cJSON_AddItemToArray(array, number_of(CELL_MS, ns));
}

static void add_labels(cJSON *object, const Table *table, size_t index, const Row *data) {
    ColumnChoice columns = table_shown(table, false);
    cJSON *shown = json_add_object(object, "shown");
    Row row;
    table_row(table, index, true, &row);
    for (size_t i = 0; i < columns.count; i++) {
        const Column *column = &table->columns[columns.items[i]];
        const char *text = row.cells[columns.items[i]].text;
        const char *plain = data->cells[columns.items[i]].text;
        if (column->type == CELL_TEXT && text && !(plain && string_is(plain, text)))
            json_add_text(shown, column->key, text);
    }
}

cJSON *json_row(Table table, size_t index) {
    ColumnChoice shown = table_shown(&table, false);
    cJSON *object = alloc_checked(cJSON_CreateObject());
    Row row;
    table_row(&table, index, false, &row);
    for (size_t i = 0; i < shown.count; i++) {
        const Column *column = &table.columns[shown.items[i]];
        if (column->type == CELL_TEXT)
            json_add_text(object, column->key, row.cells[shown.items[i]].text);
        else
            attach(object, column->key, number_of(column->type, row.cells[shown.items[i]].number));
    }
    if (table.labelled)
        add_labels(object, &table, index, &row);
    return object;
}

cJSON *json_add_table(cJSON *object, const char *key, Table table) {
    cJSON *array = json_add_array(object, key);
    for (size_t index = 0; index < table.row_count; index++)
        cJSON_AddItemToArray(array, json_row(table, index));
    return array;
}

void json_write(FILE *out, cJSON *value) {
    char *text = alloc_checked(cJSON_Print(value));
    fprintf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(value);
}

void json_write_compact(FILE *out, cJSON *value) {
    char *text = alloc_checked(cJSON_PrintUnformatted(value));
    fputs(text, out);
    cJSON_free(text);
    cJSON_Delete(value);
}

void json_write_with_rows(FILE *out, cJSON *document, Table table, RowExtra *extra) {
    char *text = alloc_checked(cJSON_Print(document));
    Slice members = slice_trim((Slice){text, strlen(text) - 1}, "\n");
    fprintf(out, "%.*s,\n\t\"rows\":\t[", SLICE_ARGS(members));
    cJSON_free(text);
    cJSON_Delete(document);
    for (size_t index = 0; index < table.row_count && !ferror(out); index++) {
        cJSON *row = json_row(table, index);
        if (extra)
            extra(table.context, index, row);
        fputs(index ? ",\n\t\t" : "\n\t\t", out);
        json_write_compact(out, row);
    }
    fputs("\n\t]\n}\n", out);
}

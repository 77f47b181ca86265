#include "model/machine_file.h"

#include <stdio.h>

#define TEXT_FIELDS "format_version type origin name isa kernels fitted_log from_table"
#define COUNT_FIELDS "threads vector_bits cores tiles vector_width vector_count"

static const double SMALLEST = 1e-6;
static const double LARGEST = 1e15;

static bool refuse(const Document *document, const char *field, const char *problem, Error *error) {
    return FAIL(error, "%s:%lu: field \"%s\" %s", document->name, document_line_of(document, field),
                field, problem);
}

static bool read_text(const Document *document, const char *field, char *out, size_t size,
                      Error *error) {
    const json_t *value = json_object_get(document->root, field);
    if (!value)
        return true;
    if (!json_is_string(value) || json_string_length(value) >= size)
        return refuse(document, field, FORMATTED("must be text of under %zu bytes", size), error);
    AutoText printable = {0};
    text_append_printable(&printable, slice_of(json_string_value(value)));
    snprintf(out, size, "%s", text_string(&printable));
    return true;
}

static bool read_word(const Document *document, const char *field, const char *words, int *index,
                      Error *error) {
    const char *word = json_string_value(json_object_get(document->root, field));
    *index = word ? slice_word_index(slice_of(word), words) : -1;
    return *index >= 0 || refuse(document, field, FORMATTED("must be one of: %s", words), error);
}

static bool read_number(Machine *machine, const Document *document, const MachineField *field,
                        Error *error) {
    const json_t *value = json_object_get(document->root, field->key);
    if (!value)
        return refuse(document, field->key, FORMATTED("is missing (%s)", field->meaning), error);
    double number = json_number_value(value);
    double least = slice_is_one_of(slice_of(field->key), COUNT_FIELDS) ? 1 : SMALLEST;
    bool too_small = number < least && !(number == 0 && field->may_be_zero);
    if (!json_is_number(value) || number > LARGEST || too_small)
        return refuse(
            document, field->key,
            FORMATTED("must be a number from %g to %g", field->may_be_zero ? 0 : least, LARGEST),
            error);
    machine_set(machine, field, number);
    return true;
}

// A misspelt field would otherwise leave the old value in force without a word.
static bool check_names(const Machine *machine, const Document *document, Error *error) {
    for (void *at = json_object_iter(document->root); at;
         at = json_object_iter_next(document->root, at)) {
        const char *key = json_object_iter_key(at);
        bool known = slice_is_one_of(slice_of(key), TEXT_FIELDS);
        for (size_t i = 0; i < MACHINE_FIELD_COUNT; i++)
            known = known || (machine_has(machine, &MACHINE_FIELDS[i]) &&
                              string_is(key, MACHINE_FIELDS[i].key));
        if (!known)
            return refuse(document, key, "is not one that this type of machine has", error);
    }
    return true;
}

bool machine_from_document(Machine *machine, const Document *document, Error *error) {
    int type = 0;
    int origin = 0;
    if (!document_check_version(document, MACHINE_FORMAT_VERSION, "machine file", error) ||
        !read_word(document, "type", MACHINE_TYPES, &type, error) ||
        !read_word(document, "origin", MACHINE_ORIGINS, &origin, error))
        return false;
    *machine = (Machine){
        .type = (MachineType)type,
        .origin = (MachineOrigin)origin,
        .name = {"unnamed"},
        .revision = (int)json_number_value(json_object_get(document->root, "format_version")) - 1};
    bool good =
        check_names(machine, document, error) &&
        read_text(document, "name", machine->name.text, sizeof machine->name, error) &&
        read_text(document, "isa", machine->isa, sizeof machine->isa, error) &&
        read_text(document, "kernels", machine->kernels.text, sizeof machine->kernels, error) &&
        read_text(document, "fitted_log", machine->fitted_log.text, sizeof machine->fitted_log,
                  error);
    for (size_t i = 0; good && i < MACHINE_FIELD_COUNT; i++)
        good = !machine_has(machine, &MACHINE_FIELDS[i]) ||
               read_number(machine, document, &MACHINE_FIELDS[i], error);
    machine->roofline.isa =
        machine->origin == ORIGIN_FITTED ? (Isa){0} : isa_from_header(machine->isa);
    const json_t *listed = json_object_get(document->root, "from_table");
    for (size_t at = 0; at < json_array_size(listed); at++) {
        const char *key = json_string_value(json_array_get(listed, at));
        for (size_t i = 0; key && i < MACHINE_FIELD_COUNT; i++)
            machine->from_table |=
                string_is(key, MACHINE_FIELDS[i].key) ? 1U << MACHINE_FIELDS[i].peak_of : 0;
    }
    return good;
}

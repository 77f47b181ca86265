#include "model/machine_file.h"

#include <stdio.h>

#include "model/rates.h"
#include "model/variant.h"

#define TEXT_FIELDS                                                                                \
    "format_version type origin name isa kernels fitted_log from_table library blas rates "        \
    "was_busy"
#define COUNT_FIELDS                                                                               \
    "threads machine_cores threads_per_core sockets vector_bits cores tiles vector_width "         \
    "vector_count"

static const double SMALLEST = 1e-6;
static const double LARGEST = 1e15;
static const double LARGEST_SIZE = 1e7;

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

static bool read_rate(Rate *rate, json_t *object) {
    const char *class_name = NULL;
    const char *type = NULL;
    double threads = 0;
    int cold = 0;
    double us = 0;
    json_t *sizes = NULL;
    if (json_unpack(object, "{s:s s:s s:F s:b s:o s:F !}", "class", &class_name, "type", &type,
                    "threads", &threads, "cold_weights", &cold, "sizes", &sizes, "us", &us) != 0)
        return false;
    int rate_class = slice_word_index(slice_of(class_name), RATE_CLASS_NAMES);
    TypeFamily family = dtype_family(slice_word_index(slice_of(type), DTYPE_NAMES));
    if (rate_class < 0 || !family || (rate_class == RATE_BLAS && family != TYPE_F32) ||
        threads < 1 || threads > UINT16_MAX || us < SMALLEST || us > LARGEST ||
        json_array_size(sizes) != rate_sizes((RateClass)rate_class))
        return false;
    *rate = (Rate){(uint8_t)rate_class, (uint8_t)family, cold, (uint16_t)threads, .us = (float)us};
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        double size = json_number_value(json_array_get(sizes, i));
        if (size < 1 || size > LARGEST_SIZE)
            return false;
        rate->sizes[i] = (float)size;
    }
    return true;
}

static bool read_rates(Machine *machine, const Document *document, Error *error) {
    const json_t *rates = json_object_get(document->root, "rates");
    if (rates && (machine->type != MACHINE_ROOFLINE || !json_is_array(rates) ||
                  json_array_size(rates) > MOST_RATES))
        return refuse(document, "rates",
                      FORMATTED("must be a list of at most %d, in a roofline machine", MOST_RATES),
                      error);
    for (; machine->rate_count < json_array_size(rates); machine->rate_count++) {
        if (!read_rate(&machine->rates[machine->rate_count],
                       json_array_get(rates, machine->rate_count)))
            return refuse(
                document, "rates",
                FORMATTED("is wrong in entry %zu, counted from 1", machine->rate_count + 1), error);
    }
    rates_prepare(machine);
    const char *blas = json_string_value(json_object_get(document->root, "blas"));
    machine->blas = blas ? source_named(slice_of(blas)) : SOURCE_ONEDNN;
    bool is_blas = machine->blas != SOURCE_COUNT && source_is_blas(machine->blas);
    if (rates_thread_counts(machine, RATE_BLAS) ? !is_blas : blas != NULL)
        return refuse(document, "blas",
                      "must name the BLAS that has the rates of that class, such as mkl", error);
    return read_text(document, "library", machine->library.text, sizeof machine->library, error);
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
        .was_busy = json_is_true(json_object_get(document->root, "was_busy")),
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
            machine->from_table |= string_is(key, MACHINE_FIELDS[i].key) ? UINT64_C(1) << i : 0;
    }
    if (good && machine->revision < 2)
        roofline_assume_cores(&machine->roofline);
    return good && read_rates(machine, document, error);
}

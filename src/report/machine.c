#include "report/machine.h"

#include "model/cost.h"
#include "model/rates.h"
#include "model/variant.h"

typedef struct {
    const Machine *machine;
    const MachineField *fields[MOST_COLUMNS];
    size_t count;
} FieldListing;

static bool is_from_table(const Machine *machine, const MachineField *field) {
    return machine->from_table >> (field - MACHINE_FIELDS) & 1;
}

static FieldListing list_fields(const Machine *machine) {
    FieldListing listing = {.machine = machine};
    for (size_t i = 0; i < MACHINE_FIELD_COUNT; i++) {
        if (machine_has(machine, &MACHINE_FIELDS[i]))
            listing.fields[listing.count++] = &MACHINE_FIELDS[i];
    }
    return listing;
}

cJSON *machine_json(const Machine *machine) {
    cJSON *document = alloc_checked(cJSON_CreateObject());
    json_add_number(document, "format_version", 1 + machine->revision);
    json_add_slice(document, "type", slice_word_at(MACHINE_TYPES, machine->type));
    json_add_slice(document, "origin", slice_word_at(MACHINE_ORIGINS, machine->origin));
    const char *texts[][2] = {{"name", machine->name.text},
                              {"isa", machine->isa},
                              {"kernels", machine->kernels.text},
                              {"library", machine->library.text},
                              {"blas", machine->blas ? source_name(machine->blas) : ""},
                              {"fitted_log", machine->fitted_log.text}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i][1])
            json_add_text(document, texts[i][0], texts[i][1]);
    }
    if (machine->was_busy)
        json_add_flag(document, "was_busy", true);
    FieldListing listing = list_fields(machine);
    cJSON *from_table =
        machine->origin == ORIGIN_MEASURED ? json_add_array(document, "from_table") : NULL;
    for (size_t i = 0; i < listing.count; i++) {
        json_add_number(document, listing.fields[i]->key, machine_get(machine, listing.fields[i]));
        if (is_from_table(machine, listing.fields[i]))
            cJSON_AddItemToArray(from_table, cJSON_CreateString(listing.fields[i]->key));
    }
    return document;
}

cJSON *machine_file_json(const Machine *machine) {
    cJSON *document = machine_json(machine);
    cJSON *rates = machine->rate_count ? json_add_array(document, "rates") : NULL;
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        cJSON *object = json_append_object(rates);
        json_add_slice(object, "class", slice_word_at(RATE_CLASS_NAMES, rate->rate_class));
        json_add_text(object, "type", dtype_name(rate->type));
        json_add_number(object, "threads", rate->threads);
        json_add_flag(object, "cold_weights", rate->cold_weights);
        cJSON_AddItemToObject(
            object, "sizes",
            cJSON_CreateFloatArray(rate->sizes, (int)rate_sizes(rate->rate_class)));
        json_add_number(object, "us", round(1e3 * rate->us) / 1e3);
    }
    return document;
}

// "oneDNN 3.7.0 ran 500 ops. Its best matmul rates were 150 GFLOP/s in f32 and ..."
static void describe_rates(const Machine *machine, Text *text) {
    AUTO(catalog_free) Catalog catalog = {0};
    double best[TYPE_COMPLEX] = {0};
    size_t in_blas = 0;
    for (const Rate *rate = machine->rates; rate < machine->rates + machine->rate_count; rate++) {
        const Op *op = rate_op(&catalog, rate);
        if (rate->rate_class == RATE_BLAS)
            in_blas++;
        else if (op->op_class == CLASS_MATMUL)
            best[rate->type] = fmax(best[rate->type], op_flops(op) / (rate->us * NS_PER_US));
    }
    AutoText list = {0};
    for (TypeFamily type = 0; type < COUNT_OF(best); type++) {
        if (best[type] > 0)
            text_join(&list, ", ", "%s in %s", NUMBER(best[type]), dtype_name(type));
    }
    if (list.length)
        text_printf(text,
                    "Predictions follow the %s that were timed on oneDNN %s. Its best matmul "
                    "rates, in GFLOP/s, were %s.",
                    COUNTED(machine->rate_count - in_blas, "op"), machine->library.text, list.data);
    if (in_blas)
        text_join(text, " ",
                  "For the f32 products of %s, they follow the %s that were timed there.",
                  source_title(machine->blas), COUNTED(in_blas, "product"));
}

Label machine_label(const Machine *machine) {
    static const char *const origins[] = {"measured", "nominal figures", "fitted to a log",
                                          "rough"};
    bool has_threads = machine->type == MACHINE_ROOFLINE && machine->isa[0];
    return label_printf("%s%s%s (%s)", machine->name.text, has_threads ? ", " : "",
                        has_threads ? COUNTED(machine->roofline.threads, "thread") : "",
                        machine->origin == ORIGIN_MEASURED &&
                                machine->roofline.threads >
                                    machine->roofline.cores * machine->roofline.threads_per_core
                            ? "scaled up from a smaller machine"
                            : origins[machine->origin]);
}

#define FIELDS(COLUMN)                                                                             \
    COLUMN(field, "QUANTITY", TEXT, ALWAYS, row->for_people ? field->meaning : field->key)         \
    COLUMN(value, "VALUE", NUMBER, ALWAYS, value)                                                  \
    COLUMN(note, "", TEXT, 1,                                                                      \
           is_from_table(listing->machine, field) ? "from a table, not measured" : "")

static void fill_field(const void *context, size_t index, Row *row) {
    const FieldListing *listing = context;
    const MachineField *field = listing->fields[index];
    double value = machine_get(listing->machine, field);
    FIELDS(FILL_COLUMN)
    row_show(row, value == floor(value), "value", label_printf("%.0f", value));
}

void machine_print(Page *page, const Machine *machine) {
    if (page->format == FORMAT_JSON) {
        json_write(page->out, machine_file_json(machine));
        return;
    }
    FieldListing listing = list_fields(machine);
    page_text(page, "%s%s%s", machine_label(machine).text,
              machine->kernels.text[0] ? ", with the kernels for " : "", machine->kernels.text);
    table_print(page, TABLE(FIELDS, listing.count, fill_field, &listing));
    PAGE_DESCRIBE(page, describe_rates, machine);
    if (machine->origin == ORIGIN_FITTED)
        page_text(page, "Only the rates that the log's ops depend on are fitted. The sizes and the "
                        "other rates are guesses, so use this machine for similar ops only.");
}

Label machine_mismatch(const Machine *machine, const Trace *trace) {
    if (machine->type != MACHINE_ROOFLINE || machine->origin == ORIGIN_GUESSED || !machine->isa[0])
        return (Label){""};
    Isa logged = isa_from_header(trace_header(trace, HEADER_ISA));
    Isa own = isa_from_header(machine->isa);
    double threads = trace_team_size(trace);
    if (logged.level != ISA_UNKNOWN && (logged.level != own.level || logged.amx != own.amx)) {
        return label_printf("the log ran with %s%s and the machine has %s%s",
                            isa_level_name(logged.level), logged.amx ? " and AMX" : "",
                            isa_level_name(own.level), own.amx ? " and AMX" : "");
    }
    if (!isnan(threads) && threads != machine->roofline.threads)
        return label_printf("the log ran on %s and the machine has %.0f",
                            COUNTED(threads, "thread"), machine->roofline.threads);
    return (Label){""};
}

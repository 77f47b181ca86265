#include "report/model.h"

#include "base/stats.h"
#include "model/cost.h"
#include "model/models.h"
#include "report/machine.h"

// One line of a breakdown: a field in JSON, a row elsewhere. Those without a meaning are data only.
typedef struct {
    const char *key;
    const char *meaning;
    double value;
    const char *text;
} Fact;

static void fill_fact(const void *context, size_t index, Row *row) {
    const Fact *fact = (const Fact *)context + index;
    row->cells[0] = CELL_OF_TEXT(row->for_people ? fact->meaning : fact->key);
    row->cells[1] = (Cell){fact->text, fact->value};
    Slice key = slice_of(fact->key);
    row_show(row, !fact->text && !isnan(fact->value), "value",
             slice_ends(key, "_us") ? label_printf("%.*f us", fact->value < 1 ? 6 : 3, fact->value)
             : slice_ends(key, "_pct")   ? label_printf("%.2f%%", fact->value)
             : slice_ends(key, "_bytes") ? label_printf("%.0f B", fact->value)
                                         : label_printf("%.0f", fact->value));
}

static void print_facts(Page *page, const Machine *machine, const Fact *facts, size_t count) {
    static const Column columns[] = {{"field", "QUANTITY", CELL_TEXT, ALWAYS, NULL},
                                     {"value", "VALUE", CELL_NUMBER, ALWAYS, NULL}};
    if (page->format == FORMAT_JSON) {
        cJSON *document = json_document_new();
        json_add_text(document, "machine", machine->name.text);
        for (size_t i = 0; i < count; i++) {
            if (facts[i].text)
                json_add_text(document, facts[i].key, facts[i].text);
            else
                cJSON_AddNumberToObject(document, facts[i].key, facts[i].value);
        }
        json_write(page->out, document);
        return;
    }
    while (page->format != FORMAT_CSV && !facts[count - 1].meaning)
        count--;
    table_print(page, TABLE_OF(columns, count, fill_fact, facts));
}

static double microseconds(double ns) {
    return round(ns * 1e3) / 1e6;
}

void model_print_tiling(Page *page, const Machine *machine, Gemm gemm, const Tiling *tiling,
                        bool searched) {
    Label tile = label_printf("%.0fx%.0f", tiling->tile_m, tiling->tile_n);
    bool keeps_input = tiling->stationary == STATIONARY_INPUT;
    double unless_too_big = tiling->fits ? 1 : NAN;
    double slow = fmax(0, tiling->sram_bytes - machine->mesh.sram_bytes);
    const Fact facts[] = {
        {"tile", "tile, rows x columns", NAN, tile.text},
        {"stationary", "stationary operand", NAN, keeps_input ? "input" : "weight"},
        {"input_buffers", "SRAM: buffers for it", tiling->kept_buffers, NULL},
        {"stationary_block_bytes", "SRAM: a block of it", tiling->kept_bytes, NULL},
        {"moving_block_bytes", "SRAM: a moving block (3 buffers)", tiling->passed_bytes, NULL},
        {"output_block_bytes", "SRAM: an output block (2 buffers)", tiling->output_bytes, NULL},
        {"sram_bytes", "SRAM: in all", tiling->sram_bytes, NULL},
        {"load_stationary_us", "load the stationary blocks", microseconds(tiling->load_kept), NULL},
        {"load_moving_us", "load the moving blocks", microseconds(tiling->load_passed), NULL},
        {"compute_us", "step: compute", microseconds(tiling->compute), NULL},
        {"store_us", "step: store", microseconds(tiling->store), NULL},
        {"hop_us", "step: hop to the next tile", microseconds(tiling->hop), NULL},
        {"ring_us", "a ring of steps", microseconds(tiling->ring), NULL},
        {"stationary_rounds", "rounds of stationary blocks", tiling->kept_rounds, NULL},
        {"moving_rounds", "rounds of moving blocks in each", tiling->passed_rounds, NULL},
        {"next_moving_us", "each further moving round", microseconds(tiling->next_passed), NULL},
        {"next_stationary_us", "each further stationary round", microseconds(tiling->next_kept),
         NULL},
        {"total_us", "total", unless_too_big * microseconds(tiling->total), NULL},
        {"utilization_pct", "utilization", unless_too_big * round(1e6 * tiling->utilization) / 1e4,
         NULL},
        {"sram_excess_bytes", NULL, slow, NULL},
    };
    if (page->format != FORMAT_JSON && tiling->fits) {
        page_text(
            page,
            "%.0fx%.0f by %.0fx%.0f on %s: %s at %s of the peak, with %s tiles, %s stationary%s.",
            gemm.m, gemm.k, gemm.k, gemm.n, machine_label(machine).text, DURATION(tiling->total),
            PERCENT(tiling->utilization), tile.text, keeps_input ? "input" : "weight",
            searched ? ", the best of all" : "");
    } else if (page->format != FORMAT_JSON) {
        page_text(page,
                  "%s %s tiles need %s of SRAM even with one %s buffer: %s (%.0f B) more than the "
                  "%s of %s.",
                  searched ? "No tiling fits. Even" : "It does not fit:", tile.text,
                  BYTES(tiling->sram_bytes), keeps_input ? "input" : "weight", BYTES(slow), slow,
                  BYTES(machine->mesh.sram_bytes), machine->name.text);
    }
    if (tiling->fits || page->format == FORMAT_JSON || page->format == FORMAT_CSV)
        print_facts(page, machine, facts, COUNT_OF(facts));
}

void model_print_estimate(Page *page, const Machine *machine, const Op *op,
                          const Estimate *estimate) {
    const Fact facts[] = {
        {"bound_us", "bound, at the peak rates", microseconds(estimate->bound), NULL},
        {"simulated_us", "simulated, with rounding and transfers", microseconds(estimate->working),
         NULL},
        {"predicted_us", "predicted, with the launch overhead", microseconds(estimate->predicted),
         NULL},
        {"limit", "limited by", NAN, limit_name(estimate->limit)},
        // What `model gemm` gives on any machine. Only a mesh has SRAM.
        {"total_us", NULL, microseconds(estimate->predicted), NULL},
        {"utilization_pct", NULL,
         round(1e6 *
               ratio(op_flops(op) / machine_peak(machine, PRECISION_F32), estimate->predicted)) /
             1e4,
         NULL},
        {"sram_bytes", NULL, NAN, NULL},
        {"input_buffers", NULL, NAN, NULL},
    };
    if (page->format != FORMAT_JSON)
        page_text(page, "%s on %s: %s.", op_label(op).text, machine_label(machine).text,
                  DURATION(estimate->predicted));
    print_facts(page, machine, facts, op_is_product(op) ? COUNT_OF(facts) : 4);
}

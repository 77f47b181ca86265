#include "cli/commands.h"
#include "cli/machines.h"
#include "model/synthetic.h"
#include "model/variant.h"
#include "parse/sizes.h"
#include "report/model.h"

#define MODELS "gemm gelu softmax layernorm"

static int report_tiling(const Options *options, const Machine *machine, Gemm gemm, Page *page) {
    Dims tile = {0};
    if (options->tile && (!dims_parse(&tile, slice_of(options->tile)) || tile.rank != 2 ||
                          dims_product(&tile) < 1 || dims_product(&tile) > 1e18))
        return TROUBLE("--tile takes rows and columns, such as 64x32, not '%s'", options->tile);
    Stationary stationary =
        options->stationary == NOT_GIVEN ? STATIONARY_EITHER : (Stationary)options->stationary;
    Tiling tiling = options->tile
                        ? tiling_evaluate(machine, gemm, tile.size[0], tile.size[1], stationary)
                        : tiling_search(machine, gemm, stationary);
    model_print_tiling(page, machine, gemm, &tiling, !options->tile);
    return tiling.fits ? EXIT_DONE : EXIT_NOTHING;
}

static int report_op(const Options *options, const Machine *machine, const Op *op, Page *page) {
    if (!op->problem.known || op->problem.src == 0)
        return TROUBLE("'%s' is no possible shape; write sizes such as 1x384x3072", op->shape);
    Variant variant;
    variant_make(&variant, op, USE_ROWS, (Variation){dtype_family(options->dtype), 0});
    Estimate estimate = estimate_op(machine, &variant.op, (Conditions){0});
    model_print_estimate(page, machine, &variant.op, &estimate);
    variant_free(&variant);
    return EXIT_DONE;
}

static int model_gemm(const Options *options, const Machine *machine, Catalog *catalog,
                      Page *page) {
    if (!options->m || !options->k || !options->n || options->shape)
        return TROUBLE("model gemm takes --m, --k and --n, and no --shape");
    Gemm gemm = {(double)(options->batch ? options->batch : 1) * (double)options->m,
                 (double)options->k, (double)options->n};
    if (machine->type == MACHINE_MESH)
        return report_tiling(options, machine, gemm, page);
    if (options->tile || options->stationary != NOT_GIVEN)
        return TROUBLE("--tile and --stationary need a mesh of tiles, such as --machine tiled-npu");
    return report_op(options, machine, synthetic_matmul(catalog, 1, gemm.m, gemm.k, gemm.n), page);
}

static int model_vector_op(const Options *options, const Machine *machine, Catalog *catalog,
                           Page *page) {
    const char *name = options->operands.items[0];
    if (!options->shape || options->batch || options->m || options->k || options->n ||
        options->tile || options->stationary != NOT_GIVEN)
        return TROUBLE("model %s takes --shape, such as 1x384x3072, and none of gemm's options",
                       name);
    if (!dims_parse(&(Dims){0}, slice_of(options->shape)))
        return TROUBLE("--shape takes sizes such as 1x384x3072, not '%s'", options->shape);
    return report_op(options, machine, synthetic_vector_op(catalog, name, options->shape), page);
}

int command_model(const Options *options, Page *page) {
    Slice name = slice_of(options->operands.count == 1 ? options->operands.items[0] : "");
    if (!slice_is_one_of(name, MODELS))
        return TROUBLE("model takes one of: " MODELS "%s", console_suggest(name, MODELS).text);
    Machine machine;
    if (!machines_choose(&machine, options, NULL))
        return EXIT_TROUBLE;
    if (machine.origin == ORIGIN_GUESSED && !options->machine)
        return TROUBLE(
            "model needs --machine, such as a100 or tiled-npu, or a run of dnnlens calibrate");
    AUTO(catalog_free) Catalog catalog = {0};
    return (slice_is(name, "gemm") ? model_gemm : model_vector_op)(options, &machine, &catalog,
                                                                   page);
}

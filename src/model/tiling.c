#include "model/tiling.h"

#include "model/cost.h"

// Bounds the search on a machine file with a vast SRAM.
enum { MOST_TILE_SIZES = 2048 };

static Tiling evaluate_order(const Machine *machine, Gemm gemm, double tile_m, double tile_n,
                             Stationary stationary) {
    const Mesh *mesh = &machine->mesh;
    bool keeps_input = stationary == STATIONARY_INPUT;
    double kept = keeps_input ? tile_m : tile_n;
    double passed = keeps_input ? tile_n : tile_m;
    Tiling t = {.tile_m = tile_m, .tile_n = tile_n, .stationary = stationary};
    t.kept_bytes = kept * gemm.k * machine->element_bytes;
    t.passed_bytes = passed * gemm.k * machine->element_bytes;
    t.output_bytes = kept * passed * machine->element_bytes;
    double others = 3 * t.passed_bytes + 2 * t.output_bytes;
    t.kept_buffers = 2 * t.kept_bytes + others <= mesh->sram_bytes ? 2 : 1;
    t.sram_bytes = t.kept_buffers * t.kept_bytes + others;
    t.fits = t.sram_bytes <= mesh->sram_bytes;

    double per_byte = mesh->tiles / mesh->dram_gbps;
    t.load_kept = t.kept_bytes * per_byte + mesh->dram_latency_ns;
    t.load_passed = t.passed_bytes * per_byte + mesh->dram_latency_ns;
    t.store = t.output_bytes * per_byte + mesh->dram_latency_ns;
    t.hop = t.passed_bytes / mesh->network_gbps + mesh->hop_latency_ns;
    t.compute = 2 * kept * gemm.k * passed / mesh->tile_gflops;
    double step = fmax(t.compute, t.store);
    t.ring = (mesh->tiles - 1) * fmax(t.hop, step) + step;
    t.kept_rounds = ceil((keeps_input ? gemm.m : gemm.n) / (kept * mesh->tiles));
    t.passed_rounds = ceil((keeps_input ? gemm.n : gemm.m) / (passed * mesh->tiles));
    t.next_passed = fmax(t.load_passed, t.ring);
    t.next_kept = t.kept_buffers == 2 ? fmax(t.load_kept, t.ring) : t.load_kept + t.ring;
    t.total = t.load_kept + t.load_passed + (t.passed_rounds - 1) * t.kept_rounds * t.next_passed +
              (t.kept_rounds - 1) * t.next_kept + t.ring + t.store;
    t.utilization = 2 * gemm.m * gemm.k * gemm.n / (mesh->tiles * mesh->tile_gflops) / t.total;
    return t;
}

static bool is_better(const Tiling *a, const Tiling *b) {
    return a->fits != b->fits ? a->fits
           : a->fits          ? a->total < b->total
                              : a->sram_bytes < b->sram_bytes;
}

Tiling tiling_evaluate(const Machine *machine, Gemm gemm, double tile_m, double tile_n,
                       Stationary stationary) {
    if (stationary != STATIONARY_EITHER)
        return evaluate_order(machine, gemm, tile_m, tile_n, stationary);
    Tiling input = evaluate_order(machine, gemm, tile_m, tile_n, STATIONARY_INPUT);
    Tiling weight = evaluate_order(machine, gemm, tile_m, tile_n, STATIONARY_WEIGHT);
    return is_better(&weight, &input) ? weight : input;
}

// The next tile size that saves a round, or 0. Sizes in between only add padding.
static double next_tile(double tile, double size, double tiles) {
    double rounds = ceil(size / (tile * tiles));
    return rounds > 1 ? fmax(tile + 1, ceil(size / ((rounds - 1) * tiles))) : 0;
}

Tiling tiling_search(const Machine *machine, Gemm gemm, Stationary stationary) {
    Tiling best = tiling_evaluate(machine, gemm, 1, 1, stationary);
    double tile_m = 1;
    for (int row = 0; best.fits && tile_m > 0 && row < MOST_TILE_SIZES; row++) {
        double tile_n = 1;
        for (int column = 0; tile_n > 0 && column < MOST_TILE_SIZES; column++) {
            Tiling tried = tiling_evaluate(machine, gemm, tile_m, tile_n, stationary);
            if (!tried.fits)
                break;
            best = is_better(&tried, &best) ? tried : best;
            tile_n = next_tile(tile_n, gemm.n, machine->mesh.tiles);
        }
        tile_m = next_tile(tile_m, gemm.m, machine->mesh.tiles);
    }
    return best;
}

Estimate tiling_estimate(const Machine *machine, const Op *op) {
    const Problem *problem = &op->problem;
    double compute = op_flops(op) / (machine->mesh.tiles * machine->mesh.tile_gflops);
    double transfer = op_elements(op) * machine->element_bytes / machine->mesh.dram_gbps;
    double bound = fmax(compute, transfer);
    if (!op_is_product(op) || compute == 0)
        return estimate_from_parts(bound, bound, machine->mesh.dram_latency_ns, compute > transfer);
    Gemm gemm = {problem->batch * problem->m, problem->k, problem->n};
    Tiling best = tiling_search(machine, gemm, STATIONARY_EITHER);
    if (!best.fits)
        return (Estimate){bound, NAN, NAN, LIMIT_UNKNOWN};
    // Some kinds are several such products: a gated MLP is three.
    double products = op_flops(op) / (2 * gemm.m * gemm.k * gemm.n);
    // The schedule lets loads and stores overlap, though they share the DRAM.
    return estimate_from_parts(bound, fmax(products * best.total, transfer), 0,
                               best.utilization > 0.5);
}

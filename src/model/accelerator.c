#include "model/models.h"

#include "model/cost.h"

typedef struct {
    double flops;
    double elements_moved;
    double launch_us;
} VectorWork;

static VectorWork vector_work(const Accelerator *chip, const Op *op) {
    double n = op->problem.src;
    if (op->op_class == CLASS_SOFTMAX)
        return (VectorWork){n * (3 * chip->exp_flops + 7), 3 * n, chip->launch_softmax_us};
    if (op->op_class == CLASS_NORM)
        return (VectorWork){7 * n, 2 * n, chip->launch_norm_us};
    if (op_is_gelu(op))
        return (VectorWork){n * (10 + chip->exp_flops), 2 * n, chip->launch_gelu_us};
    // The model has no launch figure for other kinds, so they get the smallest.
    double launch = fmin(fmin(chip->launch_matmul_us, chip->launch_softmax_us),
                         fmin(chip->launch_norm_us, chip->launch_gelu_us));
    return (VectorWork){op_flops(op), op_elements(op), launch};
}

Estimate accelerator_estimate(const Machine *machine, const Op *op) {
    const Accelerator *chip = &machine->accelerator;
    double l2 = chip->l2_bytes_per_cycle * chip->clock_ghz;
    VectorWork work = {op_flops(op), op_elements(op), chip->launch_matmul_us};
    double peak = chip->matrix_gflops;
    double padding = 1;
    if (!op_is_product(op)) {
        work = vector_work(chip, op);
        peak = chip->cores * chip->flops_per_cycle * chip->clock_ghz;
        double n = op->problem.src;
        padding =
            n > 0 ? round_up(n, chip->cores * chip->vector_width * chip->vector_count) / n : 1;
    }
    double bytes = work.elements_moved * machine->element_bytes;
    double compute = work.flops / peak;
    double transfer = bytes / chip->memory_gbps + bytes / l2;
    return estimate_from_parts(fmax(compute, bytes / fmin(chip->memory_gbps, l2)),
                               padding * fmax(compute, transfer), work.launch_us * NS_PER_US,
                               compute > transfer);
}

#include "model/models.h"

#include "model/cost.h"
#include "model/rates.h"
#include "model/tiling.h"

static Estimate estimate_on_cpu(const Machine *machine, const Op *op, Conditions conditions) {
    Estimate estimate = roofline_estimate(&machine->roofline, op, conditions);
    double correction = rates_correction(machine, op, conditions);
    estimate.working *= correction;
    estimate.predicted *= correction;
    return estimate;
}

// One cell's product of so many rows with so many of its weights' rows.
static Op product_in_rnn(const Op *rnn, double rows, double inner) {
    const Problem *whole = &rnn->problem;
    Op product = *rnn;
    product.op_class = CLASS_MATMUL;
    product.problem = (Problem){.batch = 1,
                                .m = rows,
                                .k = inner,
                                .n = whole->n,
                                .src = rows * inner,
                                .weights = whole->weights / whole->batch * inner / whole->k,
                                .dst = rows * whole->n,
                                .needed = 1,
                                .known = true};
    return product;
}

// The inputs of all time steps make one product. Each step's state waits for the step before, so
// its weights are read again for only a batch of rows.
static Estimate estimate_rnn(const Machine *machine, const Op *op, Conditions conditions) {
    const Problem *problem = &op->problem;
    double input_size = problem->src / problem->m;
    Op of_inputs = product_in_rnn(op, problem->m, input_size);
    Op of_state = product_in_rnn(op, problem->m / problem->time_steps, problem->k - input_size);
    Estimate inputs = estimate_on_cpu(machine, &of_inputs, conditions);
    Estimate step = estimate_on_cpu(machine, &of_state, (Conditions){0, conditions.one_thread});
    double steps = problem->time_steps;
    return (Estimate){roofline_estimate(&machine->roofline, op, conditions).bound,
                      problem->batch * (inputs.working + steps * step.working),
                      problem->batch * (inputs.predicted + steps * step.predicted),
                      inputs.predicted > steps * step.predicted ? inputs.limit : step.limit};
}

Estimate estimate_op(const Machine *machine, const Op *op, Conditions conditions) {
    if (isnan(op_flops(op)))
        return (Estimate){NAN, NAN, NAN, LIMIT_UNKNOWN};
    if (machine->type == MACHINE_ACCELERATOR)
        return accelerator_estimate(machine, op);
    if (machine->type == MACHINE_MESH)
        return tiling_estimate(machine, op);
    Estimate estimate = op->problem.time_steps > 1 && op_flops(op) > 0
                            ? estimate_rnn(machine, op, conditions)
                            : estimate_on_cpu(machine, op, conditions);
    // What the library was seen to do is possible, whatever the ceilings say.
    estimate.bound = fmin(estimate.bound, estimate.predicted);
    return estimate;
}

double machine_peak(const Machine *machine, Precision precision) {
    if (machine->type == MACHINE_ROOFLINE)
        return machine->roofline.peak[precision];
    return machine->type == MACHINE_MESH ? machine->mesh.tiles * machine->mesh.tile_gflops
                                         : machine->accelerator.matrix_gflops;
}

double machine_bandwidth(const Machine *machine) {
    if (machine->type == MACHINE_ROOFLINE)
        return machine->roofline.levels[LEVEL_DRAM].read;
    return machine->type == MACHINE_MESH ? machine->mesh.dram_gbps
                                         : machine->accelerator.memory_gbps;
}

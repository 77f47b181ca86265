#include "model/models.h"

#include "model/cost.h"
#include "model/rates.h"
#include "model/tiling.h"

Estimate estimate_op(const Machine *machine, const Op *op, Conditions conditions) {
    if (isnan(op_flops(op)))
        return (Estimate){NAN, NAN, NAN, LIMIT_UNKNOWN};
    if (machine->type == MACHINE_ACCELERATOR)
        return accelerator_estimate(machine, op);
    if (machine->type == MACHINE_MESH)
        return tiling_estimate(machine, op);
    Estimate estimate = roofline_estimate(&machine->roofline, op, conditions);
    double correction = rates_correction(machine, op, conditions);
    estimate.working *= correction;
    estimate.predicted *= correction;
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

#include "model/models.h"

#include "model/cost.h"
#include "model/tiling.h"

Estimate estimate_op(const Machine *machine, const Op *op, Conditions conditions) {
    if (isnan(op_flops(op)))
        return (Estimate){NAN, NAN, NAN, LIMIT_UNKNOWN};
    if (machine->type == MACHINE_ACCELERATOR)
        return accelerator_estimate(machine, op);
    if (machine->type == MACHINE_MESH)
        return tiling_estimate(machine, op);
    return roofline_estimate(&machine->roofline, op, conditions);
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

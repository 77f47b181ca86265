// The reports of `model`: a prediction with no log.
#pragma once

#include "model/tiling.h"
#include "report/page.h"

void model_print_tiling(Page *page, const Machine *machine, Gemm gemm, const Tiling *tiling,
                        bool searched);
void model_print_estimate(Page *page, const Machine *machine, const Op *op,
                          const Estimate *estimate);

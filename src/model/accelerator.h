// The vector-op models of LLMCompass (Zhang et al., ISCA 2024), and a roofline for products.
#pragma once

#include "model/estimate.h"

Estimate accelerator_estimate(const Machine *machine, const Op *op);

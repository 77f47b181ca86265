// Fits a roofline machine to a log, for a GPU or a machine that is out of reach.
#pragma once

#include "model/machine.h"
#include "trace/trace.h"

bool fit_machine(Machine *machine, const Trace *trace, Error *error);

// Equal for the same calls with the same times.
Label fit_fingerprint(const Trace *trace);

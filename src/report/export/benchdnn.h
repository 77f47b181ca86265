// A batch file for benchdnn, oneDNN's benchmark driver: a line per distinct op, costliest first.
// The lines agree with oneDNN's verbose_converter wherever that reads the log.
#pragma once

#include <stdio.h>

#include "trace/trace.h"

void export_benchdnn(FILE *out, const Trace *trace);

// A machine as a machine file, and for people.
#pragma once

#include "model/machine.h"
#include "report/json.h"
#include "trace/trace.h"

// The machine file's document.
cJSON *machine_json(const Machine *machine);

// The same with its rates, which reports leave out.
cJSON *machine_file_json(const Machine *machine);

// "AMD EPYC, 2 threads (measured)"
Label machine_label(const Machine *machine);

void machine_print(Page *page, const Machine *machine);

// Why the machine cannot be the log's, or "".
Label machine_mismatch(const Machine *machine, const Trace *trace);

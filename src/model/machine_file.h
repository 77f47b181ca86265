// Reads machine files. report/machine.h writes them.
#pragma once

#include "input/document.h"
#include "model/machine.h"

enum { MACHINE_FORMAT_VERSION = 3 };

// An error names the line and the field.
bool machine_from_document(Machine *machine, const Document *document, Error *error);

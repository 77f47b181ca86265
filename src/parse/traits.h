// Reads what an op's kernel name, attributes and auxiliary field say into typed traits.
#pragma once

#include "parse/op.h"

// Needs the op's other fields, its problem included. Keeps the traits that its dialect has set.
void traits_read(Op *op);

// Reads an op's sizes from its PROBLEM field, in each syntax that its kind has had.
#pragma once

#include "parse/op.h"

// Fills op->problem from the op's other fields.
void problem_parse(Op *op);

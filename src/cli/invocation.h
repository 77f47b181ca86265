// A program with settings added to its environment.
#pragma once

#include "analysis/compare/comparison.h"
#include "cli/settings.h"

// Adds it to the comparison, unless the choices would change nothing. What the environment has
// already is kept in lists, and left out where it is the same.
bool invocation_enter(Comparison *comparison, const char *name, char *const *program,
                      const Choice *choices, size_t count);

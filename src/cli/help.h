// --help, and the answers that the shell's completion asks for.
#pragma once

#include "cli/options.h"

void help_print(FILE *out, const Options *options);

// Prints the commands; or a command's options; or the values of one of them, with "<file>" among
// them when it takes a file.
void help_complete(FILE *out, const char *command, const char *option);

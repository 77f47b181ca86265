// Finds the files that are installed with the program.
#pragma once

// The absolute path, which the caller frees; or NULL. It looks beside the program, as in a build;
// where a moved installation has it; and in PKGLIBDIR.
char *installed_file(const char *name);

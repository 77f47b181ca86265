// Ctrl-C, and leaving nothing behind however the program ends.
#pragma once

#include <stdbool.h>

// Makes failed writes errors rather than signals, and fatal signals clean up first.
void signals_install(void);

// While reading, the first Ctrl-C only ends the input.
void signals_begin_reading(void);
void signals_end_reading(void);
bool signals_interrupted(void);

// Counts the times that Ctrl-Z has stopped us, which also writes the codes below.
int signals_suspensions(void);

// Ends us as that signal would, without a core dump.
void signals_die_of(int number);

// What to undo on a fatal signal or exit. The strings must stay valid until they are taken back.
void signals_remove_on_exit(const char *path, bool removes);
void signals_write_on_exit(const char *terminal_codes); // or NULL

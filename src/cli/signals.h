// Ctrl-C, and leaving nothing behind however the program ends.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Makes failed writes errors rather than signals, and fatal signals clean up first.
void signals_install(void);

// While reading, the first Ctrl-C only asks for the report so far. With a `child`, it and SIGTERM
// are the child's to act on; a second one ends the reading.
void signals_begin_reading(pid_t child);
void signals_end_reading(void);
int signals_interruptions(void);

// What to undo on a fatal signal or exit. NULL clears it. The strings must stay valid.
void signals_remove_on_exit(const char *path);
void signals_write_on_exit(const char *terminal_codes);

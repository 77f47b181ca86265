// The terminal that stands in for the screen as a program's output. It is no controlling terminal,
// so the keyboard and its signals stay with the real one.
#pragma once

#include <stdbool.h>
#include <termios.h>

// Sets `ends` to our end and the program's. Returns false if `screen` is no terminal.
bool terminal_open(int screen, int ends[2]);

typedef struct {
    bool is_open;
    int ours;
    int screen;
    struct termios modes; // as they were last passed on
} Terminal;

Terminal terminal_watch(int ours, int screen);

// To the screen: curses sets the keyboard's modes through its output.
void terminal_pass_modes(Terminal *terminal);

// From the screen.
void terminal_pass_size(const Terminal *terminal);

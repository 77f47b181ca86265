// A program with settings added to its environment.
#pragma once

#include "cli/settings.h"

typedef struct {
    ARRAY(Text) assignments;
    ARRAY(char *) words; // to run it; they end in NULL
    Text line;           // for a shell
} Invocation;

// What the environment has already is kept in lists, and left out where it is the same.
Invocation invocation_new(char *const *program, const Choice *choices, size_t count);
void invocation_free(Invocation *invocation);

// Threads that run one job together and wait for the next by spinning, as OpenMP's do.
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct Team Team;

typedef void Job(void *context, size_t member);

// The caller is member 0. Member i stays on cpus[i], which must outlive the team.
Team *team_new(const int *cpus, size_t size, Error *error);
void team_free(Team *team);

// Returns the ns from the job's start to the last member's end.
double team_run(Team *team, Job *job, void *context);

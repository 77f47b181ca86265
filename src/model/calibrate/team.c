#include "model/calibrate/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"

enum { SPINS_BEFORE_YIELD = 4096 };

struct Team {
    pthread_t *threads;
    const int *cpus;
    atomic_size_t joined; // each thread takes its number from it
    size_t size;
    cpu_set_t callers_cpus;
    Job *job; // NULL ends the team
    void *context;
    atomic_size_t jobs_begun;
    char apart[64]; // the two counters get a cache line each
    atomic_size_t parts_done;
};

static void wait_for(atomic_size_t *counter, size_t value) {
    for (unsigned spins = 1; atomic_load(counter) < value; spins++) {
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
    }
}

static void stay_on(int cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

static void *serve(void *context) {
    Team *team = context;
    size_t member = ++team->joined;
    stay_on(team->cpus[member]);
    for (size_t job = 1;; job++) {
        wait_for(&team->jobs_begun, job);
        if (!team->job)
            return NULL;
        team->job(team->context, member);
        atomic_fetch_add(&team->parts_done, 1);
    }
}

Team *team_new(const int *cpus, size_t size, Error *error) {
    Team *team = alloc_zeroed(1, sizeof *team);
    team->threads = alloc_zeroed(size, sizeof *team->threads);
    team->cpus = cpus;
    sched_getaffinity(0, sizeof team->callers_cpus, &team->callers_cpus);
    for (team->size = 1; team->size < size; team->size++) {
        int failure = pthread_create(&team->threads[team->size], NULL, serve, team);
        if (failure) {
            error_format(error, "cannot start %zu threads: %s", size, strerror(failure));
            team_free(team);
            return NULL;
        }
    }
    stay_on(cpus[0]);
    return team;
}

double team_run(Team *team, Job *job, void *context) {
    double start = clock_now_ns();
    team->job = job;
    team->context = context;
    size_t jobs = atomic_fetch_add(&team->jobs_begun, 1) + 1;
    job(context, 0);
    wait_for(&team->parts_done, jobs * (team->size - 1));
    return clock_now_ns() - start;
}

void team_free(Team *team) {
    team->job = NULL;
    atomic_fetch_add(&team->jobs_begun, 1);
    for (size_t i = 1; i < team->size; i++)
        pthread_join(team->threads[i], NULL);
    sched_setaffinity(0, sizeof team->callers_cpus, &team->callers_cpus);
    FREE_ALL(team->threads, team);
}

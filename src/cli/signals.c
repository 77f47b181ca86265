#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

static _Atomic(const char *) doomed_path;
static _Atomic(const char *) parting_codes;
static volatile sig_atomic_t reading;
static volatile sig_atomic_t traced_child;
static volatile sig_atomic_t interruptions;

static void clean_up(void) {
    const char *path = doomed_path;
    const char *codes = parting_codes;
    if (path)
        unlink(path);
    if (codes && write(STDERR_FILENO, codes, strlen(codes)) < 0)
        parting_codes = NULL;
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    if (reading && (traced_child ? interruptions < 2 : number == SIGINT && !interruptions)) {
        interruptions++;
        // The terminal sends its signals to the child too; kill(1) does not.
        if (traced_child && info->si_code == SI_USER)
            kill(traced_child, number);
        return;
    }
    clean_up();
    signal(number, SIG_DFL);
    raise(number);
}

void signals_install(void) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction inherited;
        sigaction(fatal[i], NULL, &inherited);
        // nohup and background jobs ignore some on purpose.
        if (inherited.sa_handler != SIG_IGN)
            sigaction(
                fatal[i],
                &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                NULL);
    }
    atexit(clean_up);
}

void signals_begin_reading(pid_t child) {
    traced_child = child;
    interruptions = 0;
    reading = 1;
}

void signals_end_reading(void) {
    reading = 0;
}

int signals_interruptions(void) {
    return interruptions;
}

void signals_remove_on_exit(const char *path) {
    doomed_path = path;
}

void signals_write_on_exit(const char *terminal_codes) {
    parting_codes = terminal_codes;
}

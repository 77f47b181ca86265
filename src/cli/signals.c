#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"

static _Atomic(const char *) doomed_paths[2]; // of a report and a log
static _Atomic(const char *) parting_codes;
static volatile sig_atomic_t reading;
static volatile sig_atomic_t interrupted;
static volatile sig_atomic_t suspensions;

static void restore_terminal(void) {
    const char *codes = atomic_exchange(&parting_codes, NULL);
    if (codes && write(STDERR_FILENO, codes, strlen(codes)) < 0)
        return;
}

static void clean_up(void) {
    for (size_t i = 0; i < COUNT_OF(doomed_paths); i++) {
        const char *path = doomed_paths[i];
        if (path)
            unlink(path);
    }
    restore_terminal();
}

// A failed write is an error. Its signal is not ignored, since a program that we start would
// inherit that.
static void on_signal(int number) {
    if (number == SIGPIPE || number == SIGXFSZ)
        return;
    if (number == SIGINT && reading && !interrupted) {
        interrupted = 1;
    } else if (number == SIGTSTP) {
        restore_terminal();
        suspensions++;
        raise(SIGSTOP);
    } else {
        clean_up();
        signal(number, SIG_DFL);
        raise(number);
    }
}

void signals_install(void) {
    static const int handled[] = {SIGPIPE, SIGXFSZ, SIGINT,  SIGTERM, SIGHUP,
                                  SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTSTP};
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        struct sigaction inherited;
        sigaction(handled[i], NULL, &inherited);
        // nohup and background jobs ignore some on purpose.
        if (inherited.sa_handler != SIG_IGN)
            sigaction(handled[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    }
    atexit(clean_up);
}

void signals_begin_reading(void) {
    interrupted = 0;
    reading = 1;
}

void signals_end_reading(void) {
    reading = 0;
}

bool signals_interrupted(void) {
    return interrupted;
}

int signals_suspensions(void) {
    return suspensions;
}

void signals_die_of(int number) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    raise(number);
}

void signals_remove_on_exit(const char *path, bool removes) {
    const char *sought = removes ? NULL : path;
    for (size_t i = 0; i < COUNT_OF(doomed_paths); i++) {
        if (doomed_paths[i] == sought) {
            doomed_paths[i] = removes ? path : NULL;
            return;
        }
    }
}

void signals_write_on_exit(const char *terminal_codes) {
    parting_codes = terminal_codes;
}

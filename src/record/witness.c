#include "record/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

// How long the witness has to report. It also merges timeout(1)'s two kills into one.
static const double PATIENCE_NS = 50e6;

static const int ENDING[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

// These cannot be caught, or are about a process's own faults, limits and children.
static const int OUR_OWN[] = {SIGKILL, SIGSTOP, SIGCONT, SIGCHLD, SIGSEGV, SIGBUS,  SIGILL,
                              SIGFPE,  SIGTRAP, SIGSYS,  SIGPIPE, SIGXFSZ, SIGXCPU, SIGPROF};

bool signal_is_passed_on(int number) {
    bool is_ours = number > SIGSYS && number < SIGRTMIN; // the C library's
    for (size_t i = 0; i < COUNT_OF(OUR_OWN); i++)
        is_ours |= number == OUR_OWN[i];
    return !is_ours;
}

void take_another_name(const char *name, char *const *command) {
    prctl(PR_SET_NAME, name);
    for (char *word = program_invocation_name; word != command[0] && word != environ[0] && *word;) {
        size_t length = strlen(word);
        word = (char *)memset(word, ' ', length) + length + 1;
    }
}

// Without its own name, killing dnnlens by name would look like a signal to the group.
static void be_witness(const sigset_t *watched, int reports, pid_t parent, char *const *command) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    take_another_name("signal-witness", command);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        close(descriptor);
    while (getppid() == parent) {
        int number = sigwaitinfo(watched, NULL);
        if (number > 0 && write(reports, &(uint8_t){(uint8_t)number}, 1) < 0)
            break;
    }
    _exit(0);
}

void witness_begin(Witness *witness, char *const *command) {
    *witness = (Witness){.reports = -1, .id = -1};
    sigset_t watched;
    sigemptyset(&watched);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction inherited;
        // nohup and background jobs ignore some on purpose.
        if (signal_is_passed_on(number) && sigaction(number, NULL, &inherited) == 0 &&
            inherited.sa_handler != SIG_IGN)
            sigaddset(&watched, number);
    }
    sigset_t all = watched;
    sigaddset(&all, SIGCHLD);
    sigprocmask(SIG_BLOCK, &all, &witness->old_mask);
    int ends[2];
    pid_t parent = getpid();
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        witness->id = fork();
        if (witness->id == 0)
            be_witness(&watched, ends[1], parent, command);
        close(ends[1]);
        witness->reports = ends[0];
    }
    witness->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

void witness_update(Witness *witness, pid_t program) {
    double now = clock_now_ns();
    for (struct signalfd_siginfo info; read(witness->signals, &info, sizeof info) > 0;) {
        int number = (int)info.ssi_signo;
        witness->suspended |= number == SIGTSTP || ((number == SIGTTIN || number == SIGTTOU) &&
                                                    info.ssi_code == SI_KERNEL);
        for (size_t i = 0; i < COUNT_OF(ENDING); i++)
            witness->interruption = number == ENDING[i] ? number : witness->interruption;
        // When a terminal goes away, the kernel tells only the session's leader.
        bool from_keyboard = info.ssi_code == SI_KERNEL && number != SIGHUP;
        if (number != SIGCHLD && !from_keyboard && witness->received[number] == 0)
            witness->received[number] = now;
    }
    for (uint8_t number; read(witness->reports, &number, 1) > 0;)
        witness->witnessed[number % NSIG] = now;
    witness->is_undecided = false;
    for (int number = 1; number < NSIG; number++) {
        double received = witness->received[number];
        bool shared = witness->witnessed[number] > received - PATIENCE_NS;
        bool may_be_shared = received != 0 && !shared && now < received + PATIENCE_NS;
        witness->is_undecided |= may_be_shared;
        if (received == 0 || may_be_shared)
            continue;
        if (!shared && program)
            kill(program, number);
        witness->received[number] = 0;
    }
}

void witness_end(Witness *witness) {
    if (witness->id > 0) {
        kill(witness->id, SIGKILL);
        waitpid(witness->id, NULL, 0);
    }
    // What came with the program's end was meant for the program.
    witness_update(witness, 0);
    close(witness->signals);
    close(witness->reports);
    sigprocmask(SIG_SETMASK, &witness->old_mask, NULL);
}

#include "record/program.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/preload/channel.h"
#include "record/symbol_table.h"

enum { CONTINUE_MS = 20 };

// A newer spelling overrides an older one, so the user's value under any is carried to the others.
static const char *const LEVEL[] = {"ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE", NULL};
static const char *const TIMESTAMPS[] = {"ONEDNN_VERBOSE_TIMESTAMP", "DNNL_VERBOSE_TIMESTAMP",
                                         NULL};

static const char *chosen(const char *const *spellings) {
    for (; *spellings; spellings++) {
        const char *value = getenv(*spellings);
        if (value && *value)
            return value;
    }
    return "1";
}

const char *program_onednn_setting(void) {
    return chosen(LEVEL);
}

const char *program_mkl_setting(void) {
    const char *value = getenv("MKL_VERBOSE");
    return value ? value : "1";
}

static void switch_on(const char *const *spellings) {
    for (const char *value = chosen(spellings); *spellings; spellings++) {
        const char *own = getenv(*spellings);
        setenv(*spellings, value, !own || !*own);
    }
}

static void join_paths(const char *variable, const char *first, const char *second) {
    AutoText paths = {0};
    text_add(&paths, first ? first : "");
    if (second && *second)
        text_join(&paths, ":", "%s", second);
    setenv(variable, text_string(&paths), 1);
}

// The user's own preloaded libraries come first, as an allocator or a sanitizer must.
static void set_environment(const Launch *launch) {
    switch_on(LEVEL);
    switch_on(TIMESTAMPS);
    setenv("ONEDNN_GRAPH_VERBOSE", "1", 0);
    setenv("MKL_VERBOSE", "1", 0);
    setenv("ZENDNN_PRIMITIVE_LOG_ENABLE", "1", 0);
    setenv("ZENDNN_LOG_OPTS", "PROF:2", 0);
    setenv("ZENDNNL_ENABLE_PROFILER", "1", 0);
    setenv("ZENDNNL_PROFILE_LOG_LEVEL", "4", 0);
    setenv(CHANNEL_VARIABLE, launch->channel, 1);
    symbol_servers_restore();
    if (launch->library) {
        setenv(PRELOAD_VARIABLE, launch->library, 1);
        join_paths("LD_PRELOAD", getenv("LD_PRELOAD"), launch->library);
    }
    if (launch->python_path)
        join_paths("PYTHONPATH", launch->python_path, getenv("PYTHONPATH"));
}

// The program must not inherit the signals that dnnlens handles or holds back.
static void be_program(const Launch *launch, int gate) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
    for (int descriptor = 0; descriptor < 3; descriptor++) {
        if (launch->descriptors[descriptor] >= 0)
            dup2(launch->descriptors[descriptor], descriptor);
    }
    set_environment(launch);
    char go;
    if (read(gate, &go, 1) == 1) {
        sigprocmask(SIG_SETMASK, launch->signal_mask, NULL);
        execvp(launch->command[0], launch->command);
        send(gate, &(int){errno}, sizeof(int), MSG_NOSIGNAL);
    }
    _exit(126);
}

bool program_fork(Program *program, const Launch *launch, Error *error) {
    *program = (Program){.id = -1, .status = 126};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot run %s: %s", launch->command[0], strerror(errno));
    program->id = fork();
    int reason = errno;
    close(ends[program->id == 0 ? 0 : 1]);
    if (program->id == 0)
        be_program(launch, ends[1]);
    program->gate = ends[0];
    if (program->id < 0)
        close(program->gate);
    return program->id > 0 ||
           FAIL(error, "cannot run %s: %s", launch->command[0], strerror(reason));
}

bool program_release(Program *program, const char *name, Error *error) {
    int failure = 0;
    send(program->gate, "", 1, MSG_NOSIGNAL);
    bool failed = read(program->gate, &failure, sizeof failure) > 0;
    close(program->gate);
    if (!failed)
        return true;
    waitpid(program->id, NULL, 0);
    program->ended = true;
    program->status = failure == ENOENT ? 127 : 126;
    return FAIL(error, "cannot run %s: %s", name, strerror(failure));
}

void program_update(Program *program) {
    while (!program->ended) {
        int status = 0;
        pid_t found =
            wait4(program->id, &status, WNOHANG | WUNTRACED | WCONTINUED, &program->usage);
        if (!found)
            return;
        program->stopped_by = found > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
        program->ended = found < 0 || WIFEXITED(status) || WIFSIGNALED(status);
        if (found > 0 && program->ended) {
            program->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            program->status = program->signal ? 128 + program->signal : WEXITSTATUS(status);
        }
    }
}

void program_share_stop(Program *program) {
    int number = program->stopped_by;
    struct sigaction ours;
    sigset_t only;
    sigset_t mask;
    sigemptyset(&only);
    sigaddset(&only, number);
    bool has_action = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours) == 0;
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, &mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (has_action)
        sigaction(number, &ours, NULL);
    // A shell continues the whole group, and then the program needs nothing from us.
    clock_sleep_ms(CONTINUE_MS);
    program_update(program);
    if (program->stopped_by)
        kill(program->id, SIGCONT);
    program->stopped_by = 0;
}

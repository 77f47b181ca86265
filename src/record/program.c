#include "record/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"

enum { PIPE_SIZE = 1024 * 1024 };

// Sets one setting under each of its spellings. A newer spelling overrides an older one, so the
// user's value under any of them must be carried to the others.
static void switch_on(const char *const *spellings, size_t count) {
    const char *value = "1";
    for (size_t i = count; i-- > 0;) {
        const char *chosen = getenv(spellings[i]);
        if (chosen && *chosen)
            value = chosen;
    }
    for (size_t i = 0; i < count; i++) {
        const char *chosen = getenv(spellings[i]);
        if (!chosen || !*chosen)
            setenv(spellings[i], value, 1);
    }
}

void program_switch_logging_on(void) {
    static const char *const level[] = {"ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE"};
    static const char *const timestamps[] = {"ONEDNN_VERBOSE_TIMESTAMP", "DNNL_VERBOSE_TIMESTAMP"};
    switch_on(level, COUNT_OF(level));
    switch_on(timestamps, COUNT_OF(timestamps));
    setenv("ONEDNN_GRAPH_VERBOSE", "1", 0);
    setenv("MKL_VERBOSE", "1", 0);
    setenv("ZENDNN_PRIMITIVE_LOG_ENABLE", "1", 0);
    setenv("ZENDNN_LOG_OPTS", "PROF:2", 0);
    setenv("ZENDNNL_ENABLE_PROFILER", "1", 0);
    setenv("ZENDNNL_PROFILE_LOG_LEVEL", "4", 0);
}

static int spawn(pid_t *id, char *const *command, int output, int errors) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (errors) {
        posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }

    // The program must not inherit the signals that dnnlens ignores or holds back.
    sigset_t none;
    sigemptyset(&none);
    sigset_t defaults = none;
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int failure = posix_spawnp(id, command[0], &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

// It is no controlling terminal, so the keyboard and its signals stay with the real one. That one
// also turns newlines into what it needs.
static bool open_terminal(int screen, int ends[2]) {
    struct termios modes;
    ends[0] = tcgetattr(screen, &modes) == 0 ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[0] < 0)
        return false;
    ends[1] = unlockpt(ends[0]) == 0 ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &modes);
    return true;
}

bool program_start(Program *program, char *const *command, int screen, int errors, Error *error) {
    *program = (Program){.output = -1, .status = 126};
    int ends[2];
    if (!open_terminal(screen, ends) && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "cannot run %s: %s", command[0], strerror(errno));
    program->output = ends[0];
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    program_resize(program, screen);
    int failure = spawn(&program->id, command, ends[1], errors);
    close(ends[1]);
    if (failure) {
        program_close_output(program);
        program->status = failure == ENOENT ? 127 : 126;
    }
    return !failure || FAIL(error, "cannot run %s: %s", command[0], strerror(failure));
}

void program_resize(const Program *program, int screen) {
    struct winsize size;
    if (ioctl(screen, TIOCGWINSZ, &size) == 0)
        ioctl(program->output, TIOCSWINSZ, &size);
}

bool program_has_ended(Program *program) {
    int status = 0;
    pid_t found = program->ended ? 0 : wait4(program->id, &status, WNOHANG, &program->usage);
    if (found > 0) {
        program->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        program->status = program->signal ? 128 + program->signal : WEXITSTATUS(status);
    }
    program->ended = program->ended || found != 0;
    return program->ended;
}

void program_close_output(Program *program) {
    if (program->output >= 0)
        close(program->output);
    program->output = -1;
}

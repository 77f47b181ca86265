#include "input/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"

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

static void switch_logging_on(void) {
    static const char *const level[] = {"ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE"};
    static const char *const timestamps[] = {"ONEDNN_VERBOSE_TIMESTAMP", "DNNL_VERBOSE_TIMESTAMP"};
    switch_on(level, COUNT_OF(level));
    switch_on(timestamps, COUNT_OF(timestamps));
    setenv("ONEDNN_GRAPH_VERBOSE", "1", 0);
    setenv("MKL_VERBOSE", "1", 0);
}

static int spawn(pid_t *id, char *const *command, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    // The program must not inherit the signals that dnnlens ignores.
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawnp(id, command[0], &actions, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(Child *child, char *const *command, Error *error) {
    *child = (Child){.status = 126};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "cannot run %s: %s", command[0], strerror(errno));
    switch_logging_on();
    int failure = spawn(&child->id, command, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        child->status = failure == ENOENT ? 127 : 126;
        return FAIL(error, "cannot run %s: %s", command[0], strerror(failure));
    }
    child->output = ends[0];
    return true;
}

static bool reap(Child *child, int options) {
    int status = 0;
    pid_t found = child->ended ? 0 : waitpid(child->id, &status, options);
    if (found > 0) {
        child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        child->status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
    }
    child->ended = child->ended || found > 0 || (found < 0 && errno != EINTR);
    return child->ended;
}

bool child_has_ended(Child *child) {
    return reap(child, WNOHANG);
}

void child_finish(Child *child) {
    close(child->output);
    while (!reap(child, 0)) {
    }
}

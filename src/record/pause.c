#include "record/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/units.h"
#include "record/witness.h"

// The guard must know of a process before it is stopped.
static void stop_process(PausedTree *tree, pid_t pid) {
    if (tree->count == MOST_PAUSED_PROCESSES)
        return;
    tree->pids[tree->count] = pid;
    tree->count++;
    kill(pid, SIGSTOP);
}

// Launchers put their workers in sessions of their own, so a process group would miss them.
void pause_tree(PausedTree *tree, pid_t root) {
    tree->count = 0;
    stop_process(tree, root);
    for (size_t next = 0; next < tree->count; next++) {
        glob_t lists;
        glob(FORMATTED("/proc/%d/task/*/children", tree->pids[next]), GLOB_NOSORT, NULL, &lists);
        for (size_t i = 0; i < lists.gl_pathc; i++) {
            FILE *file = fopen(lists.gl_pathv[i], "re");
            for (char word[16]; file && fscanf(file, "%15s", word) == 1;)
                stop_process(tree, (pid_t)strtol(word, NULL, 10));
            if (file)
                fclose(file);
        }
        globfree(&lists);
    }
}

// Children go first, so that no parent finds one stopped.
void resume_tree(PausedTree *tree) {
    for (; tree->count; tree->count--)
        kill(tree->pids[tree->count - 1], SIGCONT);
}

static _Noreturn void be_guard(const Pauser *pauser, int lifeline) {
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN);
    take_another_name("pause-guard", (char *[]){NULL});
    dup2(lifeline, STDIN_FILENO);
    descriptors_close_from(STDOUT_FILENO);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    for (size_t i = 0; i < pauser->count; i++)
        resume_tree(&pauser->trees[i]);
    _exit(0);
}

bool pauser_begin(Pauser *pauser, size_t count, Error *error) {
    if (access(FORMATTED("/proc/self/task/%d/children", getpid()), R_OK) != 0)
        return FAIL(error, "--interleave: this system does not list a process's children in /proc");
    int ends[2];
    *pauser = (Pauser){mmap(NULL, count * sizeof(PausedTree), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                       count, -1, -1};
    if (pauser->trees != MAP_FAILED && pipe2(ends, O_CLOEXEC) == 0) {
        pauser->guard = fork();
        if (pauser->guard == 0)
            be_guard(pauser, ends[0]);
        close(ends[0]);
        pauser->lifeline = ends[1];
    }
    return pauser->guard > 0 ||
           FAIL(error, "--interleave: cannot start a process: %s", strerror(errno));
}

void pauser_end(Pauser *pauser) {
    for (size_t i = 0; i < pauser->count; i++)
        resume_tree(&pauser->trees[i]);
    close(pauser->lifeline);
    waitpid(pauser->guard, NULL, 0);
    munmap(pauser->trees, pauser->count * sizeof(PausedTree));
}

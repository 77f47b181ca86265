// Keeps this library in the LD_PRELOAD of the programs that a program starts, when it has set that
// variable for them, and takes it out where they could not load it. This can run after a vfork, so
// it allocates only on the stack.
#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/preload/preload.h"

#define LIST "LD_PRELOAD="

enum { MOST_VARIABLES = 4096, LONGEST_LIST = 4 * PATH_MAX };

typedef struct {
    char *const *given;
    size_t count;
    const char *library;
    const char *list; // the value of LD_PRELOAD
    size_t room;      // for a changed environment; 0 if it needs no change
} Environment;

static Environment look_at(char *const *given) {
    Environment found = {given, .list = ""};
    for (; given && given[found.count]; found.count++) {
        const char *variable = given[found.count];
        if (strncmp(variable, PRELOAD_VARIABLE "=", sizeof PRELOAD_VARIABLE) == 0)
            found.library = variable + sizeof PRELOAD_VARIABLE;
        if (strncmp(variable, LIST, strlen(LIST)) == 0)
            found.list = variable + strlen(LIST);
    }
    if (!found.library || found.count > MOST_VARIABLES)
        return found;
    int kept = errno;
    size_t length = sizeof LIST + strlen(found.list) + 1 + strlen(found.library);
    if ((access(found.library, R_OK) == 0) != (strstr(found.list, found.library) != NULL) &&
        length < LONGEST_LIST)
        found.room = (found.count + 2) * sizeof(char *) + length;
    errno = kept;
    return found;
}

static char *const *change(Environment old, char **room) {
    char *list = (char *)(room + old.count + 2);
    const char *ours = strstr(old.list, old.library);
    char *end = stpcpy(stpcpy(list, LIST), old.list);
    if (ours)
        stpcpy(list + strlen(LIST) + (ours - old.list), ours + strlen(old.library));
    else
        stpcpy(stpcpy(end, *old.list ? ":" : ""), old.library);
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++) {
        if (strncmp(old.given[i], LIST, strlen(LIST)) != 0)
            room[count++] = old.given[i];
    }
    room[count] = list;
    room[count + 1] = NULL;
    return room;
}

#define PASSED_ON(variables)                                                                       \
    __extension__({                                                                                \
        Environment old = look_at(variables);                                                      \
        old.room ? change(old, alloca(old.room)) : old.given;                                      \
    })

WRAPPER(int, execve, const char *path, char *const *arguments, char *const *variables) {
    return next_execve()(path, arguments, PASSED_ON(variables));
}

WRAPPER(int, execvpe, const char *file, char *const *arguments, char *const *variables) {
    return next_execvpe()(file, arguments, PASSED_ON(variables));
}

WRAPPER(int, execv, const char *path, char *const *arguments) {
    return look_at(environ).room ? wrap_execve(path, arguments, environ)
                                 : next_execv()(path, arguments);
}

WRAPPER(int, execvp, const char *file, char *const *arguments) {
    return look_at(environ).room ? wrap_execvpe(file, arguments, environ)
                                 : next_execvp()(file, arguments);
}

WRAPPER(int, posix_spawn, pid_t *id, const char *path, const posix_spawn_file_actions_t *actions,
        const posix_spawnattr_t *attributes, char *const *arguments, char *const *variables) {
    return next_posix_spawn()(id, path, actions, attributes, arguments, PASSED_ON(variables));
}

WRAPPER(int, posix_spawnp, pid_t *id, const char *file, const posix_spawn_file_actions_t *actions,
        const posix_spawnattr_t *attributes, char *const *arguments, char *const *variables) {
    return next_posix_spawnp()(id, file, actions, attributes, arguments, PASSED_ON(variables));
}

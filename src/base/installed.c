#include "base/installed.h"

#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/text.h"

char *installed_file(const char *name) {
    uintptr_t address = getauxval(AT_EXECFN);
    const char *started_as;
    memcpy((void *)&started_as, &address, sizeof started_as);
    AUTO_FREE char *program = realpath(started_as, NULL);
    const char *home = program ? dirname(program) : PKGLIBDIR;
    const char *const folders[][2] = {{home, ""}, {home, "/../lib/dnnlens"}, {PKGLIBDIR, ""}};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(folders) && !found; i++) {
        AutoText path = {0};
        text_printf(&path, "%s%s/%s", folders[i][0], folders[i][1], name);
        found = realpath(path.data, NULL);
    }
    return found;
}

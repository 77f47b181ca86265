#include "record/hook.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/temporary.h"

// embed.sh makes it from sitecustomize.py.
extern const char ASSET_sitecustomize_py[];

static bool write_hook(const char *folder) {
    AutoText path = {0};
    text_printf(&path, "%s/sitecustomize.py", folder);
    FILE *file = fopen(path.data, "w");
    bool written = file && fputs(ASSET_sitecustomize_py, file) >= 0;
    return file && fclose(file) == 0 && written;
}

bool hook_install(Text *folder, Error *error) {
    const char *temporary = temporary_folder();
    text_printf(folder, "%s/dnnlens-XXXXXX", temporary);
    if (!mkdtemp(folder->data))
        text_truncate(folder, 0);
    if (!folder->length || !write_hook(folder->data))
        return FAIL(error, "--modules: cannot write to %s: %s", temporary, strerror(errno));
    const char *others = getenv("PYTHONPATH");
    AutoText paths = {0};
    text_printf(&paths, "%s%s%s", folder->data, others && *others ? ":" : "", others ? others : "");
    setenv("PYTHONPATH", paths.data, 1);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void hook_remove(Text *folder) {
    if (folder->length)
        nftw(folder->data, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    text_free(folder);
}

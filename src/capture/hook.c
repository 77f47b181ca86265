#include "capture/hook.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/temporary.h"

// embed.sh makes it from sitecustomize.py.
extern const char ASSET_sitecustomize_py[];

static bool write_hook(const char *path) {
    FILE *file = fopen(path, "w");
    bool written = file && fputs(ASSET_sitecustomize_py, file) >= 0;
    return file && fclose(file) == 0 && written;
}

bool hook_install(Text *folder, Error *error) {
    const char *temporary = temporary_folder();
    text_printf(folder, "%s/dnnlens-XXXXXX", temporary);
    Text text = {0};
    if (mkdtemp(folder->data))
        text_printf(&text, "%s/sitecustomize.py", folder->data);
    else
        text_truncate(folder, 0);
    bool good = (text.length && write_hook(text.data)) ||
                FAIL(error, "--modules: cannot write to %s: %s", temporary, strerror(errno));
    const char *others = getenv("PYTHONPATH");
    text_truncate(&text, 0);
    text_printf(&text, "%s%s%s", text_string(folder), others && *others ? ":" : "",
                others ? others : "");
    if (good)
        setenv("PYTHONPATH", text.data, 1);
    text_free(&text);
    return good;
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

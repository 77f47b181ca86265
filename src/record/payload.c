#include "record/payload.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/installed.h"
#include "base/temporary.h"

// embed.sh makes them from the Python files beside this one.
extern const char ASSET_sitecustomize_py[], ASSET_dnnlens_models_py[], ASSET_dnnlens_products_py[],
    ASSET_dnnlens_spans_py[];

// Its path is absolute, since the program may change its directory. Workers may change their user.
static bool make_folder(Text *folder) {
    AUTO_FREE char *parent = realpath(temporary_folder(), NULL);
    if (parent)
        text_printf(folder, "%s/dnnlens-XXXXXX", parent);
    if (!parent || !mkdtemp(folder->data))
        text_truncate(folder, 0);
    return folder->length && chmod(folder->data, 0755) == 0;
}

static bool write_file(const char *folder, const char *name, const char *text) {
    AutoText path = {0};
    text_printf(&path, "%s/%s", folder, name);
    FILE *file = fopen(path.data, "we");
    bool written = file && fputs(text, file) >= 0;
    return file && fclose(file) == 0 && written;
}

static bool write_hook(const char *folder) {
    return write_file(folder, "sitecustomize.py", ASSET_sitecustomize_py) &&
           write_file(folder, "dnnlens_models.py", ASSET_dnnlens_models_py) &&
           write_file(folder, "dnnlens_products.py", ASSET_dnnlens_products_py) &&
           write_file(folder, "dnnlens_spans.py", ASSET_dnnlens_spans_py);
}

static bool link_library(Payload *payload) {
    AutoText target = payload->library;
    payload->library = (Text){0};
    text_printf(&payload->library, "%s/" PRELOAD_FILE, payload->folder.data);
    return symlink(target.data, payload->library.data) == 0;
}

bool payload_prepare(Payload *payload, bool modules, Error *error) {
    AUTO_FREE char *library = installed_file(PRELOAD_FILE);
    text_add(&payload->library, library ? library : "");
    if (modules && !payload->library.length)
        return FAIL(error, "--modules needs " PRELOAD_FILE
                           ", which is neither beside dnnlens nor in " PKGLIBDIR);
    // LD_PRELOAD cannot hold a path with a blank or a colon.
    bool needs_link = strpbrk(text_string(&payload->library), " :");
    if ((!modules && !needs_link) ||
        (make_folder(&payload->folder) && (!modules || write_hook(payload->folder.data)) &&
         (!needs_link || link_library(payload))))
        return true;
    return FAIL(error, "%scannot write to %s: %s", modules ? "--modules: " : "", temporary_folder(),
                strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void payload_remove(Payload *payload) {
    if (payload->folder.length)
        nftw(payload->folder.data, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    text_free(&payload->folder);
    text_free(&payload->library);
}

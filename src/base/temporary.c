#include "base/temporary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int temporary_file(void) {
    AutoText path = {0};
    text_printf(&path, "%s/dnnlens-XXXXXX", temporary_folder());
    int file = mkostemp(path.data, O_CLOEXEC);
    if (file >= 0)
        unlink(path.data);
    return file;
}

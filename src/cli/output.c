#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/signals.h"

bool output_would_overwrite(const char *path, const char *input) {
    struct stat out;
    struct stat in;
    return path && input && stat(path, &out) == 0 && S_ISREG(out.st_mode) &&
           (string_is(input, "-") ? fstat(STDIN_FILENO, &in) : stat(input, &in)) == 0 &&
           in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

// The draft is beside the real file, behind any link, so that a rename can replace it.
static FILE *open_draft(Output *output, const char *path, mode_t mode) {
    char *real = realpath(path, NULL);
    text_add(&output->target, real ? real : path);
    free(real);
    text_printf(&output->draft, "%s.XXXXXX", text_string(&output->target));
    int descriptor = mkostemp(output->draft.data, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    signals_remove_on_exit(output->draft.data, true);
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w");
}

static void forget_names(Output *output) {
    signals_remove_on_exit(output->draft.data, false);
    text_free(&output->target);
    text_free(&output->draft);
}

bool output_open(Output *output, const char *path) {
    *output = (Output){.file = stdout, .name = "standard output"};
    if (!path || string_is(path, "-") || string_is(path, "/dev/stdout"))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    output->name = path;
    if (exists && (!S_ISREG(status.st_mode) || access(path, W_OK) != 0))
        output->file = fopen(path, "we");
    else
        output->file = open_draft(output, path, exists ? status.st_mode & 0777 : usual_mode());
    if (!output->file) {
        console_say("cannot write %s: %s", path, strerror(errno));
        forget_names(output);
    }
    return output->file != NULL;
}

bool output_close(Output *output, bool keep) {
    // A write that failed earlier fails again here, which brings its reason back.
    if (ferror(output->file))
        fputc('\n', output->file);
    int failure = fflush(output->file) != 0 ? errno : ferror(output->file) ? EIO : 0;
    if (output->file != stdout && fclose(output->file) != 0 && !failure)
        failure = errno;
    if (output->draft.length && keep && !failure &&
        rename(output->draft.data, output->target.data) != 0)
        failure = errno;
    if (output->draft.length && (failure || !keep))
        unlink(output->draft.data);
    forget_names(output);
    // A reader that has seen enough, as head has, needs no message.
    return !failure ||
           (failure != EPIPE && REFUSE("cannot write %s: %s", output->name, strerror(failure)));
}

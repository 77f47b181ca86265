#include "record/inductor.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"

enum { HASH_LENGTH = 52, MOST_FILE_BYTES = 16 << 20, MOST_BYTES_SEARCHED = 64 << 20 };

#define SOURCE_START ", r'''"

typedef struct {
    const char *path;
    double distance; // in time from the kernel's source
} Wrapper;

bool inductor_made(const char *path) {
    const char *name = basename(path);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LENGTH &&
           slice_ends(slice_of(name), ".so") && name - path > 3;
}

// Returns when it was written.
static double read_file(const char *path, Text *text) {
    struct stat status = {0};
    bool fits =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size < MOST_FILE_BYTES;
    FILE *file = fits && text ? fopen(path, "re") : NULL;
    char block[16384];
    for (size_t count; file && (count = fread(block, 1, sizeof block, file));)
        text_append(text, (Slice){block, count});
    if (file)
        fclose(file);
    return (double)status.st_mtime;
}

static int by_distance(const void *a, const void *b) {
    return ORDER(((const Wrapper *)a)->distance, ((const Wrapper *)b)->distance);
}

// A wrapper has NAME = async_compile.cpp_pybinding([TYPES], r'''SOURCE'''), and the kernel's file
// begins with that source.
static bool find_name(const char *wrapper, const char *source, Text *name) {
    for (const char *at = wrapper; (at = strstr(at, "\ncpp_"));) {
        const char *start = strstr(++at, SOURCE_START);
        const char *end = start ? strstr(start += strlen(SOURCE_START), "''')") : NULL;
        Slice body = end ? slice_trim(slice_between(start, end), "\n ") : slice_of("");
        if (body.length && memmem(source, strlen(source), body.data, body.length)) {
            text_append(name, (Slice){at, strcspn(at, " =")});
            return true;
        }
    }
    return false;
}

void inductor_name(const char *path, Text *name) {
    AutoText other = {0};
    AutoText source = {0};
    text_printf(&other, "%.*scpp", (int)(strlen(path) - strlen("so")), path);
    double written = read_file(other.data, &source);
    text_truncate(&other, (size_t)(basename(path) - path));
    text_add(&other, "../*/c*.py");
    glob_t found = {0};
    AUTO_FREE ARRAY(Wrapper) wrappers = {0};
    for (size_t i = 0, count = source.length && !glob(other.data, GLOB_NOSORT, NULL, &found)
                                   ? found.gl_pathc
                                   : 0;
         i < count; i++)
        ARRAY_PUSH(wrappers, (Wrapper){found.gl_pathv[i],
                                       fabs(read_file(found.gl_pathv[i], NULL) - written)});
    ARRAY_SORT(wrappers, by_distance);
    bool is_named = false;
    for (size_t i = 0, searched = 0;
         !is_named && i < wrappers.count && searched < MOST_BYTES_SEARCHED; i++) {
        AutoText wrapper = {0};
        read_file(wrappers.items[i].path, &wrapper);
        searched += wrapper.length;
        is_named = find_name(text_string(&wrapper), source.data, name);
    }
    text_add(name, is_named ? "" : "cpp_fused");
    globfree(&found);
}

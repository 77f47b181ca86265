#include "input/follow.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void followed_note(Followed *followed, Slice bytes) {
    if (bytes.length) {
        followed->length = slice_at_most(bytes, sizeof followed->tail).length;
        memcpy(followed->tail, slice_end(bytes) - followed->length, followed->length);
    }
}

// Its size cannot tell, since a truncated file may already have grown past the old one.
static bool was_truncated(const Followed *followed, int descriptor, off_t offset) {
    char now[sizeof followed->tail];
    return pread(descriptor, now, followed->length, offset - (off_t)followed->length) !=
               (ssize_t)followed->length ||
           memcmp(now, followed->tail, followed->length) != 0;
}

const char *followed_check(Followed *followed, int descriptor, const char *path) {
    off_t offset = lseek(descriptor, 0, SEEK_CUR);
    if (was_truncated(followed, descriptor, offset)) {
        followed->length = 0;
        lseek(descriptor, 0, SEEK_SET);
        return "truncated";
    }
    struct stat old;
    struct stat named;
    // The writer may go on with the old file until the new one has something in it.
    bool replaced = descriptor != STDIN_FILENO && fstat(descriptor, &old) == 0 &&
                    old.st_size <= offset && stat(path, &named) == 0 && named.st_size &&
                    (named.st_ino != old.st_ino || named.st_dev != old.st_dev);
    int other = replaced ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (other < 0)
        return NULL;
    dup3(other, descriptor, O_CLOEXEC);
    close(other);
    followed->length = 0;
    return "replaced";
}

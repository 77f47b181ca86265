#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/temporary.h"

enum { MEMORY_LIMIT = 1024 * 1024, WRITE_SIZE = 128 * 1024 };

static bool explain(Error *error) {
    return FAIL(error,
                "cannot keep this long log's calls in %s: %s. Set TMPDIR to a folder with 28 bytes "
                "free per call",
                temporary_folder(), strerror(errno));
}

static bool write_tail(Spool *spool, Error *error) {
    spool->file = spool->has_file ? spool->file : temporary_file();
    spool->has_file = spool->file >= 0;
    if (!spool->has_file)
        return explain(error);
    for (size_t done = 0; done < spool->tail.length;) {
        ssize_t count = pwrite(spool->file, spool->tail.data + done, spool->tail.length - done,
                               (off_t)(spool->written + done));
        if (count < 0 && errno != EINTR)
            return explain(error);
        done += count > 0 ? (size_t)count : 0;
    }
    spool->written += spool->tail.length;
    text_truncate(&spool->tail, 0);
    return true;
}

bool spool_append(Spool *spool, Slice bytes, Error *error) {
    text_append(&spool->tail, bytes);
    return spool->tail.length < (spool->written ? WRITE_SIZE : MEMORY_LIMIT) ||
           write_tail(spool, error);
}

bool spool_read(const Spool *spool, uint64_t offset, void *bytes, size_t size, Error *error) {
    if (offset >= spool->written) {
        memcpy(bytes, spool->tail.data + (offset - spool->written), size);
        return true;
    }
    return pread(spool->file, bytes, size, (off_t)offset) == (ssize_t)size || explain(error);
}

void spool_free(Spool *spool) {
    if (spool->has_file)
        close(spool->file);
    text_free(&spool->tail);
    *spool = (Spool){0};
}

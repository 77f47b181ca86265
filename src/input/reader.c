#include "input/reader.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/conveyor.h"
#include "input/follow.h"
#include "input/gzip.h"
#include "input/utf16.h"

enum {
    AHEAD_SIZE = 1024 * 1024,
    PAGE = 4096,
    BUFFER_SIZE = 128 * 1024, // stays in the L2 cache
    PIPE_SIZE = 1024 * 1024,
    LARGE_FILE = 4 * 1024 * 1024,
    IDLE_MS = 100,
    NAP_MS = 2,
};

typedef struct {
    const Reader *reader;
    char *buffer;
    Conveyor *ahead; // or NULL
    ReadProgress progress;
    bool is_file;
    bool trickling; // the last read emptied the pipe
    bool stopped;
    int failure; // errno
    Followed followed;
    Gzip *gzip;
    int64_t inflated; // the bytes that libarchive has been given
} Source;

static bool has_input(const Source *source, int wait_ms) {
    struct pollfd request = {.fd = source->reader->descriptor, .events = POLLIN};
    return source->is_file || poll(&request, 1, wait_ms) > 0;
}

static ssize_t read_block(void *context, const void **block) {
    Source *source = context;
    const Reader *reader = source->reader;
    *block = source->buffer;
    // A reader that waits on the pipe makes the writer wake it for every line.
    if (source->trickling)
        clock_sleep_ms(NAP_MS);
    while (!source->stopped) {
        source->stopped =
            reader->poll && reader->poll(reader->context, source->progress) == READER_STOP;
        if (source->stopped || !has_input(source, IDLE_MS))
            continue;
        const char *change =
            reader->follow && source->is_file
                ? followed_check(&source->followed, reader->descriptor, reader->name)
                : NULL;
        if (change) {
            reader->restart(reader->context, change);
            // The old text may end within a line.
            *source->buffer = '\n';
            return 1;
        }
        const char *bytes = source->buffer;
        ssize_t count = source->ahead ? conveyor_next(source->ahead, &bytes)
                                      : read(reader->descriptor, source->buffer, BUFFER_SIZE);
        errno = source->ahead && count < 0 ? (int)-count : errno;
        if (count < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (count < 0) {
            source->failure = errno;
            return -1;
        }
        if (count == 0 && reader->follow && source->is_file) {
            clock_sleep_ms(IDLE_MS);
            continue;
        }
        *block = bytes;
        followed_note(&source->followed, (Slice){bytes, (size_t)count});
        source->progress.bytes_read += (uint64_t)count;
        source->trickling = !source->is_file && count < PAGE;
        return count;
    }
    return 0;
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **block) {
    (void)archive;
    Source *source = context;
    ssize_t count = gzip_read(source->gzip, block);
    source->inflated += count > 0 ? count : 0;
    return count;
}

static bool check_end(Source *source, struct archive *archive, int status, Error *error) {
    const char *name = source->reader->name;
    const char *reason = status < ARCHIVE_OK ? archive_error_string(archive) : NULL;
    const void *unread = NULL;
    if (reason && strstr(reason, "too much memory"))
        return FAIL(error,
                    "%s was compressed with zstd --long, which is not read. Pipe it through zstd "
                    "-dc --long=31",
                    name);
    if (status == ARCHIVE_EOF && archive_filter_count(archive) > 1 &&
        (archive_filter_bytes(archive, -1) < source->inflated ||
         gzip_read(source->gzip, &unread) > 0))
        reason = TRAILING_BYTES;
    reason = gzip_problem(source->gzip) ? gzip_problem(source->gzip) : reason;
    return (!reason && status >= ARCHIVE_OK) ||
           FAIL(error, "%s: the compressed data is damaged or cut short (%s)", name,
                reason ? reason : "no reason given");
}

static bool copy_decoded(Source *source, Error *error) {
    const Reader *reader = source->reader;
    struct archive *archive = alloc_checked(archive_read_new());
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    struct archive_entry *entry = NULL;
    int status = archive_read_open(archive, source, NULL, feed_archive, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    Utf16 utf16 = {0};
    bool decoded = true;
    while (status == ARCHIVE_OK && decoded && !source->stopped) {
        const void *block = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(archive, &block, &size, &offset);
        Slice bytes = status == ARCHIVE_OK ? (Slice){block, size} : slice_of("");
        decoded = utf16_convert(&utf16, &bytes, status == ARCHIVE_EOF);
        if (!reader->consume(reader->context, bytes))
            source->stopped = true;
    }
    bool whole =
        source->stopped ||
        (check_end(source, archive, decoded ? status : ARCHIVE_OK, error) &&
         (decoded ||
          FAIL(error, "%s: the UTF-16 text is invalid or cut short, or other text follows it",
               reader->name)));
    utf16_free(&utf16);
    archive_read_free(archive);
    return whole;
}

// A failure is sent as minus errno.
static void read_ahead(Conveyor *conveyor, void *context) {
    const Reader *reader = context;
    char *block = NULL;
    for (ssize_t size = 1; size > 0 && (block = conveyor_claim(conveyor));) {
        size = TEMP_FAILURE_RETRY(read(reader->descriptor, block, AHEAD_SIZE));
        conveyor_send(conveyor, size < 0 ? -errno : size);
    }
}

ReadResult reader_run(const Reader *reader, Error *error) {
    // The kernel copies much faster into a page-aligned buffer.
    Source source = {.reader = reader, .buffer = alloc_checked(aligned_alloc(PAGE, BUFFER_SIZE))};
    struct stat status;
    source.is_file = fstat(reader->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (source.is_file && !reader->follow)
        source.progress.size = (uint64_t)status.st_size;
    source.ahead = source.progress.size >= LARGE_FILE
                       ? conveyor_new(AHEAD_SIZE, read_ahead, (void *)reader)
                       : NULL;
    if (!source.is_file)
        fcntl(reader->descriptor, F_SETPIPE_SZ, PIPE_SIZE);
    source.gzip = gzip_new(read_block, &source);
    bool whole = copy_decoded(&source, error);
    gzip_free(source.gzip);
    conveyor_free(source.ahead);
    free(source.buffer);
    if (source.failure)
        whole = FAIL(error, "%s: %s", reader->name, strerror(source.failure));
    return !whole ? READ_FAILED : source.stopped ? READ_STOPPED : READ_COMPLETE;
}

#include "input/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

enum {
    BUFFER_SIZE = 128 * 1024,
    GZIP_FIRST_BYTE = 0x1f,
    GZIP_SECOND_BYTE = 0x8b,
    WITH_GZIP_HEADER = 16
};

struct Gzip {
    BlockReader *read;
    void *context;
    enum { UNDECIDED, ABSENT, IN_MEMBER, AFTER_MEMBER } state;
    z_stream stream;
    const char *problem;
    Bytef buffer[BUFFER_SIZE];
};

Gzip *gzip_new(BlockReader *read, void *context) {
    Gzip *gzip = alloc_zeroed(1, sizeof *gzip);
    gzip->read = read;
    gzip->context = context;
    int status = inflateInit2(&gzip->stream, WITH_GZIP_HEADER + MAX_WBITS);
    return alloc_checked(status == Z_OK ? gzip : NULL);
}

void gzip_free(Gzip *gzip) {
    inflateEnd(&gzip->stream);
    free(gzip);
}

static bool begins_member(const z_stream *stream) {
    return stream->avail_in && stream->next_in[0] == GZIP_FIRST_BYTE &&
           (stream->avail_in < 2 || stream->next_in[1] == GZIP_SECOND_BYTE);
}

// Members may follow each other, and zeros may pad the last.
static void inflate_more(Gzip *gzip) {
    z_stream *stream = &gzip->stream;
    for (; gzip->state == AFTER_MEMBER && stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    if (gzip->state == AFTER_MEMBER && !begins_member(stream)) {
        gzip->problem = stream->avail_in ? TRAILING_BYTES : NULL;
        return;
    }
    int status = inflate(stream, Z_NO_FLUSH);
    gzip->state = status == Z_STREAM_END ? AFTER_MEMBER : IN_MEMBER;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        gzip->problem = stream->msg ? stream->msg : "gzip";
}

ssize_t gzip_read(Gzip *gzip, const void **block) {
    z_stream *stream = &gzip->stream;
    bool filled = gzip->state == IN_MEMBER && !stream->avail_out; // so more may wait within zlib
    stream->next_out = gzip->buffer;
    stream->avail_out = BUFFER_SIZE;
    for (; stream->avail_out == BUFFER_SIZE && !gzip->problem; filled = false) {
        if (!stream->avail_in && !filled) {
            ssize_t size = gzip->read(gzip->context, block);
            if (size <= 0 || gzip->state == ABSENT) {
                gzip->problem = !size && gzip->state == IN_MEMBER ? "its end is missing" : NULL;
                return size;
            }
            stream->next_in = *block;
            stream->avail_in = (uInt)size;
        }
        if (gzip->state == UNDECIDED && !begins_member(stream)) {
            gzip->state = ABSENT;
            ssize_t size = stream->avail_in;
            stream->avail_in = 0;
            return size;
        }
        inflate_more(gzip);
    }
    *block = gzip->buffer;
    return BUFFER_SIZE - (ssize_t)stream->avail_out;
}

const char *gzip_problem(const Gzip *gzip) {
    return gzip->problem;
}

// Inflates a stream that starts as gzip does; any other passes unchanged. It stands before
// libarchive, which checks neither gzip's checksum nor what follows its end.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct Gzip Gzip;

// Sets `block` and returns its size: 0 at the end, and -1 on failure.
typedef ssize_t BlockReader(void *context, const void **block);

Gzip *gzip_new(BlockReader *read, void *context);
void gzip_free(Gzip *gzip);

// As a BlockReader.
ssize_t gzip_read(Gzip *gzip, const void **block);

// What is wrong with the compressed data, or NULL.
const char *gzip_problem(const Gzip *gzip);

#define TRAILING_BYTES "other bytes follow its end, and were not read"

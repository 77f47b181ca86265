// Reads the memory of a program that we have started, without stopping it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

static inline bool memory_read(uint32_t process, uint64_t address, void *into, size_t size) {
    struct iovec ours = {into, size};
    struct iovec theirs = {NULL, size};
    memcpy((void *)&theirs.iov_base, &address, sizeof theirs.iov_base);
    return process_vm_readv((pid_t)process, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

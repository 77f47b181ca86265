#include "input/read_ahead.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

enum { PAGE = 4096, BLOCK_SIZE = 1024 * 1024, BLOCK_COUNT = 6 };

struct ReadAhead {
    int descriptor;
    pthread_t thread;
    char *blocks;
    ssize_t sizes[BLOCK_COUNT]; // minus errno after a failure
    sem_t filled;
    sem_t emptied;
    atomic_bool abandoned;
    size_t taken;
    bool ended;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *fill_blocks(void *context) {
    ReadAhead *ahead = context;
    ssize_t size = 1;
    for (size_t slot = 0; size > 0; slot = (slot + 1) % BLOCK_COUNT) {
        wait_for(&ahead->emptied);
        size = ahead->abandoned
                   ? 0
                   : TEMP_FAILURE_RETRY(
                         read(ahead->descriptor, ahead->blocks + slot * BLOCK_SIZE, BLOCK_SIZE));
        ahead->sizes[slot] = size < 0 ? -errno : size;
        sem_post(&ahead->filled);
    }
    return NULL;
}

static void release(ReadAhead *ahead) {
    sem_destroy(&ahead->filled);
    sem_destroy(&ahead->emptied);
    free(ahead->blocks);
    free(ahead);
}

ReadAhead *read_ahead_new(int descriptor) {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0 || CPU_COUNT(&usable) < 2)
        return NULL;
    ReadAhead *ahead = alloc_zeroed(1, sizeof *ahead);
    ahead->descriptor = descriptor;
    ahead->blocks = alloc_checked(aligned_alloc(PAGE, (size_t)BLOCK_COUNT * BLOCK_SIZE));
    sem_init(&ahead->filled, 0, 0);
    sem_init(&ahead->emptied, 0, BLOCK_COUNT);
    if (pthread_create(&ahead->thread, NULL, fill_blocks, ahead) != 0) {
        release(ahead);
        return NULL;
    }
    return ahead;
}

ssize_t read_ahead_next(ReadAhead *ahead, const char **block) {
    if (ahead->ended)
        return 0;
    if (ahead->taken)
        sem_post(&ahead->emptied);
    wait_for(&ahead->filled);
    size_t slot = ahead->taken++ % BLOCK_COUNT;
    *block = ahead->blocks + slot * BLOCK_SIZE;
    ahead->ended = ahead->sizes[slot] <= 0;
    if (ahead->sizes[slot] >= 0)
        return ahead->sizes[slot];
    errno = (int)-ahead->sizes[slot];
    return -1;
}

void read_ahead_free(ReadAhead *ahead) {
    if (ahead) {
        ahead->abandoned = true;
        sem_post(&ahead->emptied);
        pthread_join(ahead->thread, NULL);
        release(ahead);
    }
}

#include "base/conveyor.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"

enum { PAGE = 4096, BLOCK_COUNT = 6 };

struct Conveyor {
    size_t block_size;
    Producer *producer;
    void *context;
    pthread_t thread;
    char *blocks;
    ssize_t sizes[BLOCK_COUNT];
    sem_t filled;
    sem_t emptied;
    atomic_bool abandoned;
    size_t sent;
    size_t taken;
    bool ended;
};

char *conveyor_claim(Conveyor *conveyor) {
    TEMP_FAILURE_RETRY(sem_wait(&conveyor->emptied));
    size_t slot = conveyor->sent % BLOCK_COUNT;
    return conveyor->abandoned ? NULL : conveyor->blocks + slot * conveyor->block_size;
}

void conveyor_send(Conveyor *conveyor, ssize_t size) {
    conveyor->sizes[conveyor->sent++ % BLOCK_COUNT] = size;
    sem_post(&conveyor->filled);
}

static void *produce(void *context) {
    Conveyor *conveyor = context;
    conveyor->producer(conveyor, conveyor->context);
    return NULL;
}

static void release(Conveyor *conveyor) {
    sem_destroy(&conveyor->filled);
    sem_destroy(&conveyor->emptied);
    FREE_ALL(conveyor->blocks, conveyor);
}

Conveyor *conveyor_new(size_t block_size, Producer *producer, void *context) {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) != 0 || CPU_COUNT(&usable) < 2)
        return NULL;
    Conveyor *conveyor = alloc_zeroed(1, sizeof *conveyor);
    *conveyor = (Conveyor){block_size, producer, context, .sent = 0};
    conveyor->blocks = alloc_checked(aligned_alloc(PAGE, BLOCK_COUNT * block_size));
    sem_init(&conveyor->filled, 0, 0);
    sem_init(&conveyor->emptied, 0, BLOCK_COUNT);
    if (pthread_create(&conveyor->thread, NULL, produce, conveyor) != 0) {
        release(conveyor);
        return NULL;
    }
    return conveyor;
}

ssize_t conveyor_next(Conveyor *conveyor, const char **block) {
    if (conveyor->ended)
        return 0;
    if (conveyor->taken)
        sem_post(&conveyor->emptied);
    TEMP_FAILURE_RETRY(sem_wait(&conveyor->filled));
    size_t slot = conveyor->taken++ % BLOCK_COUNT;
    *block = conveyor->blocks + slot * conveyor->block_size;
    conveyor->ended = conveyor->sizes[slot] <= 0;
    return conveyor->sizes[slot];
}

void conveyor_free(Conveyor *conveyor) {
    if (conveyor) {
        conveyor->abandoned = true;
        sem_post(&conveyor->emptied);
        pthread_join(conveyor->thread, NULL);
        release(conveyor);
    }
}

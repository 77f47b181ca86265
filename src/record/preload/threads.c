// Tells which threads are an OpenMP team, and where a thread waited for another.
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/preload/preload.h"

enum { SAMPLE_PERIOD = 1000000 };

typedef struct {
    void *(*routine)(void *);
    void *argument;
    uint32_t leader;
} Member;

static int holds_in_runtime(struct dl_phdr_info *object, size_t size, void *address) {
    (void)size;
    const char *name = strrchr(object->dlpi_name, '/');
    bool is_runtime = name && (strstr(name, "libgomp") || strstr(name, "libomp") ||
                               strstr(name, "libiomp") || strstr(name, "libtbb"));
    for (size_t i = 0; is_runtime && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static void *begin_member(void *allocated) {
    Member member = *(Member *)allocated;
    free(allocated);
    sender_join_team(member.leader);
    return member.routine(member.argument);
}

// A thread that begins in an OpenMP or TBB runtime works for the one that started it.
WRAPPER(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
        void *(*routine)(void *), void *argument) {
    bool is_member =
        sender_channel() && dl_iterate_phdr(holds_in_runtime, __extension__(void *) routine);
    Member *member = is_member ? malloc(sizeof *member) : NULL;
    if (!member)
        return next_pthread_create()(thread, attributes, routine, argument);
    *member = (Member){routine, argument, sender_leader()};
    int failure = next_pthread_create()(thread, attributes, begin_member, member);
    if (failure)
        free(member);
    return failure;
}

// 0 if waits are not wanted now.
static int64_t begin_wait(void) {
    const Channel *channel = sender_channel();
    return channel && channel->wants_waits ? sender_now() : 0;
}

// Only a wait that holds an instant of sampling can show in the samples. The kernel copies the
// stack, since it knows where that ends.
__attribute__((noinline)) static void end_wait(int64_t start, bool is_on_condition, void *caller,
                                               void *frame) {
    if (!start || start / SAMPLE_PERIOD == sender_now() / SAMPLE_PERIOD)
        return;
    int kept = errno;
    Wait wait = {start, is_on_condition, (uintptr_t)caller, ""};
    ssize_t size = process_vm_readv(getpid(), &(struct iovec){wait.stack, sizeof wait.stack}, 1,
                                    &(struct iovec){frame, sizeof wait.stack}, 1, 0);
    send_remark(ENTRY_WAIT, &wait, offsetof(Wait, stack) + (size > 0 ? (size_t)size : 0));
    errno = kept;
}

#define WAITS(name, is_on_condition, arguments, ...)                                               \
    WRAPPER(int, name, __VA_ARGS__) {                                                              \
        int64_t start = begin_wait();                                                              \
        int result = next_##name() arguments;                                                      \
        end_wait(start, is_on_condition, __builtin_return_address(0), __builtin_frame_address(0)); \
        return result;                                                                             \
    }

WAITS(pthread_cond_wait, true, (condition, mutex), pthread_cond_t *condition,
      pthread_mutex_t *mutex)
WAITS(pthread_cond_timedwait, true, (condition, mutex, until), pthread_cond_t *condition,
      pthread_mutex_t *mutex, const struct timespec *until)
WAITS(pthread_cond_clockwait, true, (condition, mutex, clock, until), pthread_cond_t *condition,
      pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until)
WAITS(sem_wait, false, (semaphore), sem_t *semaphore)
WAITS(sem_timedwait, false, (semaphore, until), sem_t *semaphore, const struct timespec *until)
WAITS(sem_clockwait, false, (semaphore, clock, until), sem_t *semaphore, clockid_t clock,
      const struct timespec *until)

#include "record/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/backlog.h"
#include "record/cpus.h"

// The registers to sample: those that a callee preserves, and what tells where a thread is. They
// come in the order of their bits.
#if defined(__x86_64__)
#include <asm/perf_regs.h>
enum { BX, CX, BP, SP, IP, FLAGS, R12, REGISTER_COUNT = R12 + 4, SHOWS_FAULTS = true };
static const uint64_t USER_REGISTERS =
    1 << PERF_REG_X86_BX | 1 << PERF_REG_X86_CX | 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP |
    1 << PERF_REG_X86_IP | 1 << PERF_REG_X86_FLAGS | 0xf << PERF_REG_X86_R12;

static void read_registers(const uint64_t *sampled, PerfEvent *seen) {
    seen->registers[3] = sampled[BX];
    seen->registers[6] = sampled[BP];
    seen->registers[STACK_POINTER] = sampled[SP];
    memcpy(&seen->registers[12], &sampled[R12], 4 * sizeof *sampled);
    seen->address = sampled[IP];
    seen->place =
        place_of_sample(seen->process, (Registers){sampled[CX], sampled[IP], sampled[FLAGS]},
                        seen->place == MODE_KERNEL);
}
#elif defined(__aarch64__)
#include <asm/perf_regs.h>
enum { REGISTER_COUNT = DWARF_REGISTERS - PERF_REG_ARM64_X19, SHOWS_FAULTS = false };
static const uint64_t USER_REGISTERS = ((UINT64_C(1) << REGISTER_COUNT) - 1) << PERF_REG_ARM64_X19;

static void read_registers(const uint64_t *sampled, PerfEvent *seen) {
    memcpy(&seen->registers[PERF_REG_ARM64_X19], sampled, REGISTER_COUNT * sizeof *sampled);
}
#else
enum { REGISTER_COUNT = 0, SHOWS_FAULTS = false };
static const uint64_t USER_REGISTERS = 0;

static void read_registers(const uint64_t *sampled, PerfEvent *seen) {
    (void)sampled;
    (void)seen;
}
#endif

// The largest ring is half of what an unprivileged user may lock for each CPU. Where other runs
// have taken that, smaller ones do.
enum {
    LARGEST_RING = 256 * 1024,
    SMALLEST_RING = 32 * 1024,
    STACK_BYTES = 1024,
    FAULTS_IN_BATCH = 32
};

// The type of our own reports, which hold a PerfEvent and its bytes.
enum { OWN_REPORT = 1 << 20 };

// The events of one CPU. The first has the ring. There are two clocks, since a new period would not
// reach the threads that have inherited one.
typedef enum { TRACKER, DENSE_CLOCK, SPARSE_CLOCK, FAULTS, ROLE_COUNT } Role;

typedef struct {
    int events[ROLE_COUNT]; // or -1
    struct perf_event_mmap_page *control;
    int64_t latest; // the time of its last report
    Text set_aside; // earlier than those in the ring
} Ring;

struct PerfEvents {
    pid_t process;
    bool is_delayed;
    bool with_kernel;
    bool is_sparse;
    size_t ring_bytes;
    pthread_mutex_t lock; // of the rings' contents
    ARRAY(Ring) rings;
    Backlog backlog;
};

static int open_event(const PerfEvents *events, int cpu, Role role) {
    static const uint64_t configs[] = {[TRACKER] = PERF_COUNT_SW_DUMMY,
                                       [DENSE_CLOCK] = PERF_COUNT_SW_CPU_CLOCK,
                                       [SPARSE_CLOCK] = PERF_COUNT_SW_CPU_CLOCK,
                                       [FAULTS] = PERF_COUNT_SW_PAGE_FAULTS};
    bool is_clock = role == DENSE_CLOCK || role == SPARSE_CLOCK;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = configs[role],
        .sample_period =
            role == FAULTS ? FAULTS_IN_BATCH : (uint64_t)sampling_period(role == SPARSE_CLOCK),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .disabled = true,
        .inherit = true,
        .enable_on_exec = role == TRACKER || (role != SPARSE_CLOCK && !events->is_delayed),
        .exclude_kernel = !events->with_kernel,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_REALTIME,
        .sample_id_all = true,
        .mmap = role == TRACKER,
        .mmap2 = role == TRACKER,
        .comm = role == TRACKER,
        .task = role == TRACKER,
        .context_switch = is_clock,
    };
    if (is_clock) {
        attributes.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_STACK_USER |
                                  (USER_REGISTERS ? PERF_SAMPLE_REGS_USER : 0);
        attributes.sample_regs_user = USER_REGISTERS;
        attributes.sample_stack_user = STACK_BYTES;
    }
    return (int)syscall(SYS_perf_event_open, &attributes, events->process, cpu, -1,
                        PERF_FLAG_FD_CLOEXEC);
}

// Page faults are counted where no sample can show them: without the kernel's, or its registers.
static bool add_ring(PerfEvents *events, int cpu) {
    ARRAY_PUSH(events->rings, (Ring){{-1, -1, -1, -1}, .control = NULL});
    Ring *ring = ARRAY_END(events->rings) - 1;
    for (Role role = 0; role < (events->with_kernel && SHOWS_FAULTS ? FAULTS : ROLE_COUNT);
         role++) {
        if ((ring->events[role] = open_event(events, cpu, role)) < 0)
            return false;
    }
    return true;
}

static void unmap_rings(PerfEvents *events) {
    FOR_EACH (ring, events->rings) {
        if (ring->control)
            munmap(ring->control, (size_t)getpagesize() + events->ring_bytes);
        ring->control = NULL;
    }
}

static void close_rings(PerfEvents *events) {
    int reason = errno;
    unmap_rings(events);
    FOR_EACH (ring, events->rings) {
        for (Role role = 0; role < ROLE_COUNT && ring->events[role] >= 0; role++)
            close(ring->events[role]);
        text_free(&ring->set_aside);
    }
    events->rings.count = 0;
    errno = reason;
}

// An inherited event cannot be mapped for all CPUs at once.
static bool add_rings(PerfEvents *events) {
    AUTO_FREE CpuList cpus = cpus_online();
    close_rings(events);
    FOR_EACH (cpu, cpus) {
        if (!add_ring(events, *cpu))
            return false;
    }
    return cpus.count > 0;
}

static bool map_rings(PerfEvents *events, size_t bytes) {
    unmap_rings(events);
    events->ring_bytes = bytes;
    FOR_EACH (ring, events->rings) {
        void *memory = mmap(NULL, (size_t)getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                            ring->events[TRACKER], 0);
        if (memory == MAP_FAILED)
            return false;
        ring->control = memory;
    }
    FOR_EACH (ring, events->rings) {
        for (Role role = DENSE_CLOCK; role < ROLE_COUNT && ring->events[role] >= 0; role++)
            ioctl(ring->events[role], PERF_EVENT_IOC_SET_OUTPUT, ring->events[TRACKER]);
    }
    return true;
}

static const char *remedy_for(int reason) {
    long paranoid = strtol(system_setting("/proc/sys/kernel/perf_event_paranoid"), NULL, 10);
    bool is_denied = reason == EACCES || reason == EPERM;
    if (reason == EACCES && paranoid > 2)
        return "kernel.perf_event_paranoid is above 2, where Debian and Ubuntu allow it only with "
               "CAP_SYS_ADMIN. To allow it: sudo sysctl kernel.perf_event_paranoid=2, on the host";
    if ((is_denied || reason == ENOSYS) && prctl(PR_GET_SECCOMP) > 0)
        return "A seccomp filter, such as a container's, refuses perf_event_open. To allow it in "
               "Docker: --cap-add PERFMON";
    return is_denied ? "A security module, such as SELinux, refuses perf_event_open"
           : reason == EMFILE
               ? "Sampling needs four descriptors for each CPU. Raise ulimit -n"
               : "This kernel has no perf events, as under gVisor and some emulators";
}

PerfEvents *perf_events_open(pid_t process, bool is_delayed, bool *with_kernel, Error *refusal) {
    PerfEvents *events =
        alloc_copy(&(PerfEvents){process, is_delayed, true, .lock = PTHREAD_MUTEX_INITIALIZER}, 1,
                   sizeof *events);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    bool is_open = add_rings(events);
    if (!is_open) {
        events->with_kernel = false;
        is_open = add_rings(events);
    }
    int reason = errno;
    setrlimit(RLIMIT_NOFILE, &files);
    *with_kernel = events->with_kernel;
    for (size_t bytes = LARGEST_RING;
         is_open && bytes >= MAX((size_t)SMALLEST_RING, (size_t)getpagesize()); bytes /= 2) {
        if (map_rings(events, bytes))
            return events;
        reason = errno;
    }
    error_format(refusal, "cannot sample (%s), so time outside the log stays unknown. %s",
                 strerror(reason),
                 is_open ? "Other profilers hold the memory that this user may lock. Raise ulimit "
                           "-l, or kernel.perf_event_mlock_kb"
                         : remedy_for(reason));
    perf_events_close(events);
    return NULL;
}

void perf_events_start(PerfEvents *events) {
    FOR_EACH (ring, events->rings) {
        ioctl(ring->events[DENSE_CLOCK], PERF_EVENT_IOC_ENABLE, 0);
        if (ring->events[FAULTS] >= 0)
            ioctl(ring->events[FAULTS], PERF_EVENT_IOC_ENABLE, 0);
    }
}

// The clocks report the context switches too, so one starts before the other stops.
void perf_events_set_sparse(PerfEvents *events, bool is_sparse) {
    if (is_sparse == events->is_sparse)
        return;
    events->is_sparse = is_sparse;
    int64_t began = clock_wall_ns();
    FOR_EACH (ring, events->rings) {
        ioctl(ring->events[is_sparse ? SPARSE_CLOCK : DENSE_CLOCK], PERF_EVENT_IOC_ENABLE, 0);
        ioctl(ring->events[is_sparse ? DENSE_CLOCK : SPARSE_CLOCK], PERF_EVENT_IOC_DISABLE, 0);
    }
    // While both are in use, a sample is not missing before the slower one is due.
    perf_events_add(events, &(PerfEvent){SEEN_CLOCK, is_sparse ? began : clock_wall_ns(),
                                         .is_sparse = is_sparse});
}

void perf_events_close(PerfEvents *events) {
    close_rings(events);
    backlog_free(&events->backlog);
    FREE_ALL(events->rings.items, events);
}

// Reports are rows of 64-bit words, after a header of one.
static uint64_t word_at(const char *report, size_t index) {
    uint64_t word;
    memcpy(&word, report + 8 * index, sizeof word);
    return word;
}

static struct perf_event_header header_of(const char *report) {
    struct perf_event_header header;
    memcpy(&header, report, sizeof header);
    return header;
}

static void read_ids(const char *report, size_t index, uint32_t *first, uint32_t *second) {
    memcpy(first, report + 8 * index, sizeof *first);
    memcpy(second, report + 8 * index + sizeof *first, sizeof *second);
}

// A sample is its address, ids, time and, for the clock, its period, registers and stack.
static void read_sample(const char *report, PerfEvent *seen) {
    enum { ADDRESS = 1, IDS, PERIOD = 4, ABI, REGISTERS };
    enum { STACK_SIZE = REGISTER_COUNT > 0 ? REGISTERS + REGISTER_COUNT : ABI, STACK };
    struct perf_event_header header = header_of(report);
    bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    read_ids(report, IDS, &seen->process, &seen->thread);
    seen->type = header.size > 8 * PERIOD ? SEEN_SAMPLE : SEEN_FAULTS;
    seen->is_sparse = seen->type == SEEN_SAMPLE && word_at(report, PERIOD) > SAMPLE_PERIOD_NS;
    seen->address = word_at(report, ADDRESS);
    seen->place = in_kernel ? MODE_KERNEL : MODE_RUN;
    if (header.size <= 8 * STACK || word_at(report, ABI) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    seen->bytes = (Slice){report + (size_t)8 * STACK,
                          word_at(report, STACK + word_at(report, STACK_SIZE) / 8)};
    uint64_t sampled[DWARF_REGISTERS];
    memcpy(sampled, report + (size_t)8 * REGISTERS, (size_t)8 * REGISTER_COUNT);
    read_registers(sampled, seen);
}

// Every other report ends in its ids and time. Returns false for one that is of no interest.
static bool read_report(const char *report, PerfEvent *seen) {
    struct perf_event_header header = header_of(report);
    if (header.type != PERF_RECORD_SAMPLE)
        read_ids(report, header.size / 8 - 2U, &seen->process, &seen->thread);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(report, seen);
        return true;
    case PERF_RECORD_SWITCH:
        seen->type = !(header.misc & PERF_RECORD_MISC_SWITCH_OUT)        ? SEEN_SWITCH_IN
                     : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SEEN_PREEMPTION
                                                                         : SEEN_SLEEP;
        return true;
    case PERF_RECORD_MMAP2:
        seen->type = SEEN_MAP;
        seen->address = word_at(report, 2);
        seen->length = word_at(report, 3);
        seen->offset = word_at(report, 4);
        seen->inode = word_at(report, 6);
        seen->path = report + (size_t)8 * 9;
        return true;
    case PERF_RECORD_FORK:
        seen->type = SEEN_FORK;
        read_ids(report, 1, &seen->process, &seen->parent);
        return seen->process != seen->parent;
    case PERF_RECORD_COMM:
        seen->type = SEEN_EXEC;
        return header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_EXIT:
        seen->type = SEEN_EXIT;
        return true;
    case PERF_RECORD_LOST:
        seen->type = SEEN_LOSS;
        seen->since = (int64_t)word_at(report, 1);
        seen->length = word_at(report, 2);
        return true;
    case OWN_REPORT:
        memcpy(seen, report + sizeof header, sizeof *seen);
        seen->bytes.data = report + sizeof header + sizeof *seen;
        return true;
    default:
        return false;
    }
}

static void empty_ring(const PerfEvents *events, Ring *ring, Text *bytes) {
    struct perf_event_mmap_page *control = ring->control;
    const char *data = (const char *)control + getpagesize();
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    size_t size = (size_t)(head - control->data_tail);
    size_t first = (size_t)(control->data_tail % events->ring_bytes);
    size_t straight = MIN(size, events->ring_bytes - first);
    text_append(bytes, (Slice){data + first, straight});
    text_append(bytes, (Slice){data, size - straight});
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

void perf_events_set_aside(PerfEvents *events) {
    pthread_mutex_lock(&events->lock);
    FOR_EACH (ring, events->rings)
        empty_ring(events, ring, &ring->set_aside);
    pthread_mutex_unlock(&events->lock);
}

static void copy_ring(PerfEvents *events, Ring *ring) {
    Text *bytes = &events->backlog.bytes;
    size_t offset = bytes->length;
    pthread_mutex_lock(&events->lock);
    text_append(bytes, text_slice(&ring->set_aside));
    text_truncate(&ring->set_aside, 0);
    empty_ring(events, ring, bytes);
    pthread_mutex_unlock(&events->lock);
    while (offset < bytes->length) {
        char *report = bytes->data + offset;
        struct perf_event_header header = header_of(report);
        size_t time = header.type == PERF_RECORD_SAMPLE ? 3 : header.size / 8 - 1U;
        ARRAY_PUSH(events->backlog.queue,
                   (Queued){(int64_t)word_at(report, time), offset, header.size});
        // The event's id is of no use, so its word says when the loss began.
        if (header.type == PERF_RECORD_LOST)
            memcpy(report + sizeof header, &ring->latest, sizeof ring->latest);
        ring->latest = (int64_t)word_at(report, time);
        offset += header.size;
    }
}

// Once the program has ended, its events stay ready.
bool perf_events_wait(const PerfEvents *events, int stop, int most_ms) {
    AUTO_FREE ARRAY(struct pollfd) waits = {0};
    ARRAY_PUSH(waits, (struct pollfd){stop, POLLIN, 0});
    FOR_EACH (ring, events->rings)
        ARRAY_PUSH(waits, (struct pollfd){ring->events[TRACKER], POLLIN, 0});
    if (poll(waits.items, waits.count, most_ms) < 0 || ARRAY_END(waits)[-1].revents & POLLHUP)
        poll(waits.items, 1, most_ms);
    return !waits.items->revents;
}

void perf_events_add(PerfEvents *events, const PerfEvent *event) {
    Backlog *backlog = &events->backlog;
    struct perf_event_header header = {
        OWN_REPORT, 0, (uint16_t)(sizeof header + sizeof *event + event->bytes.length)};
    ARRAY_PUSH(backlog->queue, (Queued){event->time, backlog->bytes.length, header.size});
    text_append(&backlog->bytes, (Slice){(const char *)&header, sizeof header});
    text_append(&backlog->bytes, (Slice){(const char *)event, sizeof *event});
    text_append(&backlog->bytes, event->bytes);
}

typedef struct {
    void (*take)(void *context, const PerfEvent *seen);
    void *context;
} Delivery;

static void deliver(void *context, int64_t time, Slice report) {
    const Delivery *delivery = context;
    PerfEvent seen = {.time = time};
    if (read_report(report.data, &seen))
        delivery->take(delivery->context, &seen);
}

void perf_events_drain(PerfEvents *events, int64_t until,
                       void (*take)(void *context, const PerfEvent *seen), void *context) {
    FOR_EACH (ring, events->rings)
        copy_ring(events, ring);
    backlog_drain(&events->backlog, until, deliver, &(Delivery){take, context});
}

#include "record/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "parse/run_record.h"

#ifdef __x86_64__
#include <asm/perf_regs.h>
enum { USER_REGISTERS = 1 << PERF_REG_X86_CX | 1 << PERF_REG_X86_IP | 1 << PERF_REG_X86_FLAGS };
#else
enum { USER_REGISTERS = 0 };
#endif

// A ring is half of what an unprivileged user may lock for each CPU.
enum { RING_BYTES = 256 * 1024, STACK_BYTES = 1024, FAULTS_IN_BATCH = 32 };

typedef struct {
    int clock;
    int faults;
    struct perf_event_mmap_page *control;
} Ring;

// A report that is copied out of its ring.
typedef struct {
    int64_t time;
    size_t offset;
} Waiting;

struct PerfEvents {
    ARRAY(Ring) rings;
    Text bytes;
    ARRAY(Waiting) waiting;
};

static size_t mapped_size(void) {
    return (size_t)getpagesize() + RING_BYTES;
}

// The events are ours but stay disabled here. A child inherits them, and its exec enables its copy.
static int open_event(int cpu, bool with_kernel, bool faults) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = faults ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = faults ? FAULTS_IN_BATCH : SAMPLE_PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .disabled = true,
        .inherit = true,
        .enable_on_exec = true,
        .exclude_kernel = !with_kernel,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_REALTIME,
        .sample_id_all = true,
        .mmap = !faults,
        .comm = !faults,
        .task = !faults,
        .context_switch = !faults,
    };
    if (!faults) {
        attributes.sample_type |=
            PERF_SAMPLE_PERIOD |
            (USER_REGISTERS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0);
        attributes.sample_regs_user = USER_REGISTERS;
        attributes.sample_stack_user = USER_REGISTERS ? STACK_BYTES : 0;
    }
    return (int)syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

// An inherited event cannot be mapped for all CPUs at once.
static bool add_ring(PerfEvents *events, int cpu, bool *with_kernel) {
    Ring ring = {open_event(cpu, *with_kernel, false), -1, NULL};
    if (ring.clock < 0 && *with_kernel && !events->rings.count) {
        *with_kernel = false;
        ring.clock = open_event(cpu, false, false);
    }
    if (ring.clock < 0)
        return errno == ENODEV;
    void *memory = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.clock, 0);
    ring.control = memory == MAP_FAILED ? NULL : memory;
    if (ring.control && !*with_kernel && (ring.faults = open_event(cpu, false, true)) >= 0)
        ioctl(ring.faults, PERF_EVENT_IOC_SET_OUTPUT, ring.clock);
    ARRAY_PUSH(events->rings, ring);
    return ring.control != NULL;
}

PerfEvents *perf_events_open(bool *with_kernel) {
    PerfEvents *events = alloc_zeroed(1, sizeof *events);
    *with_kernel = true;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        if (!add_ring(events, cpu, with_kernel)) {
            int reason = errno;
            perf_events_close(events);
            errno = reason;
            return NULL;
        }
    }
    return events;
}

void perf_events_close(PerfEvents *events) {
    FOR_EACH (ring, events->rings) {
        if (ring->control)
            munmap(ring->control, mapped_size());
        if (ring->faults >= 0)
            close(ring->faults);
        close(ring->clock);
    }
    FREE_ALL(events->rings.items, events->waiting.items);
    text_free(&events->bytes);
    free(events);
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
    enum { ADDRESS = 1, IDS, PERIOD = 4, ABI, CX, IP, FLAGS, STACK_SIZE, STACK };
    struct perf_event_header header = header_of(report);
    bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    read_ids(report, IDS, &seen->process, &seen->thread);
    seen->type = header.size > 8 * PERIOD ? SEEN_SAMPLE : SEEN_FAULTS;
    seen->address = word_at(report, ADDRESS);
    seen->place = in_kernel ? MODE_KERNEL : MODE_RUN;
    if (header.size <= 8 * STACK || word_at(report, ABI) == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    Registers registers = {word_at(report, CX), word_at(report, IP), word_at(report, FLAGS)};
    seen->address = registers.ip;
    seen->place = place_of_sample(seen->process, registers, in_kernel);
    seen->stack = (Slice){report + (size_t)8 * STACK,
                          word_at(report, STACK + word_at(report, STACK_SIZE) / 8)};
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
    case PERF_RECORD_MMAP:
        seen->type = SEEN_MAP;
        seen->address = word_at(report, 2);
        seen->length = word_at(report, 3);
        seen->offset = word_at(report, 4);
        seen->path = report + (size_t)8 * 5;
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
        seen->length = word_at(report, 2);
        return true;
    default:
        return false;
    }
}

static void copy_ring(PerfEvents *events, struct perf_event_mmap_page *control) {
    const char *data = (const char *)control + getpagesize();
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    size_t size = (size_t)(head - control->data_tail);
    size_t first = (size_t)(control->data_tail % RING_BYTES);
    size_t straight = size < RING_BYTES - first ? size : RING_BYTES - first;
    size_t offset = events->bytes.length;
    text_append(&events->bytes, (Slice){data + first, straight});
    text_append(&events->bytes, (Slice){data, size - straight});
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
    while (offset < events->bytes.length) {
        const char *report = events->bytes.data + offset;
        struct perf_event_header header = header_of(report);
        size_t time = header.type == PERF_RECORD_SAMPLE ? 3 : header.size / 8 - 1U;
        ARRAY_PUSH(events->waiting, (Waiting){(int64_t)word_at(report, time), offset});
        offset += header.size;
    }
}

static int by_time(const void *left, const void *right) {
    const Waiting *a = left;
    const Waiting *b = right;
    return a->time != b->time ? ORDER(a->time, b->time) : ORDER(a->offset, b->offset);
}

void perf_events_drain(PerfEvents *events, int64_t until,
                       void (*take)(void *context, const PerfEvent *seen), void *context) {
    FOR_EACH (ring, events->rings)
        copy_ring(events, ring->control);
    ARRAY_SORT(events->waiting, by_time);
    AutoText later = {0};
    size_t kept = 0;
    for (size_t i = 0; i < events->waiting.count; i++) {
        Waiting waiting = events->waiting.items[i];
        const char *report = events->bytes.data + waiting.offset;
        PerfEvent seen = {.time = waiting.time};
        if (waiting.time > until) {
            events->waiting.items[kept++] = (Waiting){waiting.time, later.length};
            text_append(&later, (Slice){report, header_of(report).size});
        } else if (read_report(report, &seen)) {
            take(context, &seen);
        }
    }
    events->waiting.count = kept;
    text_set(&events->bytes, text_slice(&later));
}

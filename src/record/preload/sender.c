// Reaches the channel, and stamps entries with their process, thread and time.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/preload/preload.h"

enum { NO_RANK = -1, UNANNOUNCED = -2, LONGEST_COMMAND = 300, LONGEST_OP = 1000, LINE_HEAD = 96 };

static Channel *_Atomic channel;
static _Atomic enum { UNTRIED, TAKES_LINES, LEAVES_LINES } mode;
static pthread_key_t ending;
static _Atomic bool has_ending;

static struct {
    int32_t rank;
    char command[LONGEST_COMMAND];
} process;
static _Atomic int given_rank = NO_RANK;
static _Atomic int announced_rank = UNANNOUNCED;
static _Atomic uint32_t latest_leader; // that logged something

static PER_THREAD struct {
    uint32_t pid;
    uint32_t tid;
    uint32_t leader; // 0 unless it is a member of a team
    uint32_t depth;  // of its open spans
    uint64_t entries;
    uint64_t products; // a bit for each open span that holds one
    int64_t product_end;
    int64_t time;
    enum { SENDING, OUTSIDE_WINDOW, DROPPING } state; // it changes back only between passes
    bool has_gap;
} self;

void *find_next(const char *symbol) {
    int kept = errno;
    // Before glibc 2.36, dlsym gives the oldest version of a function that has several.
    const char *version = strstr(symbol, "pthread_cond_") ? "GLIBC_2.3.2"
                          : strstr(symbol, "posix_spawn") ? "GLIBC_2.15"
                                                          : NULL;
    void *next = version ? dlvsym(RTLD_NEXT, symbol, version) : NULL;
    next = next ? next : dlsym(RTLD_NEXT, symbol);
    dlerror();
    errno = kept;
    return next;
}

static Channel *attach(int id, uint64_t key) {
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0)
        return NULL;
    errno = 0;
    Channel *found = status.shm_segsz == sizeof *found ? shmat(id, NULL, 0) : NULL;
    if (!found || (intptr_t)found == -1)
        return NULL;
    if (found->key == key)
        return found;
    shmdt(found);
    return NULL;
}

// Other libraries' constructors can print before ours has run.
Channel *sender_channel(void) {
    if (mode != UNTRIED || !environ)
        return channel;
    int kept = errno;
    char *text = secure_getenv(CHANNEL_VARIABLE);
    char place[PLACE_BYTES] = " ";
    bool takes_lines = false;
    if (text) {
        int id = (int)strtol(text, &text, 10);
        channel = attach(id, strtoull(text, &text, 10));
        bool is_gone = !channel && (!errno || errno == EINVAL || errno == EIDRM);
        if (is_gone)
            channel_place(place);
        takes_lines = channel || (is_gone && *text && strcmp(text + 1, place) == 0);
    }
    mode = takes_lines ? TAKES_LINES : LEAVES_LINES;
    errno = kept;
    return channel;
}

bool sender_takes_lines(void) {
    return sender_channel() || mode == TAKES_LINES;
}

int64_t sender_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void identify(void) {
    if (!self.tid) {
        self.pid = (uint32_t)getpid();
        self.tid = (uint32_t)syscall(SYS_gettid);
    }
}

uint32_t sender_leader(void) {
    identify();
    return self.leader ? self.leader : self.tid;
}

bool sender_is_member(void) {
    return self.leader;
}

void sender_join_team(uint32_t leader) {
    self.leader = leader;
}

// A thread's times rise even if the clock does not, since they are all that orders its entries.
static void tick(void) {
    int64_t now = sender_now();
    identify();
    self.time = now > self.time ? now : self.time + 1;
}

static bool put(EntryType type, const void *bytes, size_t length, size_t chunks, bool after_gap) {
    Entry entry = {self.time++,      self.pid,      self.tid, sender_leader(),
                   (uint16_t)length, (uint8_t)type, after_gap};
    return channel_write(channel, &entry, bytes, chunks);
}

static int find_rank(void) {
    static const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                            "SLURM_PROCID"};
    for (size_t i = 0; given_rank == NO_RANK && i < sizeof variables / sizeof *variables; i++) {
        const char *value = secure_getenv(variables[i]);
        if (value && *value && strlen(value) < 10 && !value[strspn(value, "0123456789")])
            return (int)strtol(value, NULL, 10);
    }
    return given_rank;
}

static void announce_process(void) {
    __typeof__(process) now = process;
    now.rank = find_rank();
    if (now.rank != announced_rank &&
        put(ENTRY_PROCESS, &now, sizeof now.rank + strlen(now.command), CHUNK_COUNT, false))
        announced_rank = now.rank;
}

// LLVM's and Intel's OpenMP hand the team of a thread that has ended to the next that needs one.
static void find_leader(void) {
    int kept = errno;
    if (!self.leader && latest_leader != self.tid)
        latest_leader = self.tid;
    else if (self.leader && self.leader != latest_leader && latest_leader &&
             syscall(SYS_tgkill, self.pid, self.leader, 0) != 0)
        self.leader = latest_leader;
    errno = kept;
}

bool is_header(const char *text, size_t length) {
    return memmem(text, length, ",info,", strlen(",info,")) ||
           memmem(text, length, " Product build", strlen(" Product build"));
}

static bool put_logged(EntryType type, const char *text, size_t length) {
    // A program may set its rank after its first call, so it is looked for again, ever more rarely.
    if (!(self.entries & (self.entries + 1)) || announced_rank == UNANNOUNCED)
        announce_process();
    if (!self.entries++ && !self.leader && has_ending)
        pthread_setspecific(ending, &self);
    find_leader();
    for (size_t at = 0; at < length; at += LONGEST_ENTRY) {
        size_t part = length - at < LONGEST_ENTRY ? length - at : LONGEST_ENTRY;
        if (!put(type, text + at, part, CHUNK_COUNT, self.has_gap))
            return false;
        self.has_gap = false;
    }
    return true;
}

// By the routine or the kind that a library's line names near its start.
static bool is_product(const char *text, size_t length) {
    static const char *const words[] = {"GEM", "gem", "matmul", "inner_product", "convolution"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (memmem(text, length < LINE_HEAD ? length : LINE_HEAD, words[i], strlen(words[i])))
            return true;
    }
    return false;
}

void send_logged(EntryType type, const char *text, size_t length) {
    if (!sender_channel())
        return;
    tick();
    if (self.depth && (type == ENTRY_OP || (type == ENTRY_LOG && is_product(text, length))))
        self.products = UINT64_MAX;
    if (self.time >= channel->until)
        self.state = OUTSIDE_WINDOW;
    else if (!self.depth)
        self.state = self.time < channel->from ? OUTSIDE_WINDOW : SENDING;
    if (self.state == SENDING && !put_logged(type, text, length))
        self.state = DROPPING;
    if (self.state == SENDING)
        return;
    bool is_kept = type == ENTRY_LOG && self.time < channel->until && is_header(text, length) &&
                   put_logged(type, text, length);
    self.has_gap |= !is_kept;
    if (self.state == DROPPING && !is_kept && (type != ENTRY_LOG || text[length - 1] == '\n'))
        channel->dropped++;
}

bool send_remark(EntryType type, const void *bytes, size_t length) {
    tick();
    return self.time >= channel->until || put(type, bytes, length, CHUNK_COUNT / 2, false);
}

int dnnlens_begin(const char *text) {
    send_logged(ENTRY_BEGIN, text, strnlen(text, LONGEST_ENTRY));
    self.products &= ~(UINT64_C(1) << ++self.depth % 64);
    return channel && self.state != OUTSIDE_WINDOW;
}

void dnnlens_end(const char *text) {
    send_logged(ENTRY_END, text, strnlen(text, LONGEST_ENTRY));
    self.depth -= self.depth > 0;
}

uint64_t sender_count(void) {
    return self.entries;
}

char *put_number(char *at, uint64_t number, int fewest_digits) {
    if (number > 9 || fewest_digits > 1)
        at = put_number(at, number / 10, fewest_digits - 1);
    *at = (char)('0' + number % 10);
    return at + 1;
}

static char *put_ms(char *at, int64_t ns) {
    at = put_text(put_number(at, (uint64_t)ns / 1000000, 1), ".");
    return put_text(put_number(at, (uint64_t)ns % 1000000, 6), ",");
}

void send_product(int64_t start, int64_t end, unsigned threads, const void *weights,
                  const char *op) {
    char text[LONGEST_OP + 128];
    char *at = put_ms(put_ms(text, start), end > start ? end - start : 0);
    at = put_text(put_number(at, threads, 1), ",");
    at = put_text(put_number(at, (uintptr_t)weights * 0x9E3779B97F4A7C15 >> 48, 1), ",");
    at = mempcpy(at, op, strnlen(op, LONGEST_OP));
    send_logged(ENTRY_OP, text, (size_t)(at - text));
}

int dnnlens_has_product(void) {
    bool has_one = self.state != SENDING || self.products >> self.depth % 64 & 1;
    self.product_end = has_one ? 0 : sender_now();
    return has_one;
}

// It begins after whatever else was logged in the span, so that nothing counts twice.
void dnnlens_add_product(const char *op, const void *module) {
    send_product(self.time, self.product_end, 0, module, op);
}

void dnnlens_loading_data(int is_loading) {
    if (sender_channel() && channel->wants_waits) {
        tick();
        put(ENTRY_LOADING, &(bool){is_loading}, 1, CHUNK_COUNT, false);
    }
}

void dnnlens_set_rank(int rank) {
    given_rank = rank;
    announced_rank = UNANNOUNCED;
}

static void end_thread(void *unused) {
    (void)unused;
    if (self.entries)
        send_remark(ENTRY_THREAD_END, "", 0);
}

static void begin_child(void) {
    self = (__typeof__(self)){0};
    announced_rank = UNANNOUNCED;
    latest_leader = 0;
}

__attribute__((constructor)) static void begin_process(int count, char **arguments) {
    if (!sender_channel())
        return;
    for (size_t i = 0, length = 0; i < (size_t)count && length < sizeof process.command; i++)
        length += (size_t)snprintf(process.command + length, sizeof process.command - length,
                                   "%s%s", i ? " " : "", arguments[i]);
    has_ending = pthread_key_create(&ending, end_thread) == 0;
    pthread_atfork(NULL, NULL, begin_child);
}

// A program built with AddressSanitizer otherwise refuses to start after another library.
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void) {
    return "verify_asan_link_order=0";
}

#include "model/calibrate/host.h"

#include <math.h>
#include <stdio.h>

#include "base/interner.h"
#include "parse/sizes.h"
#include "record/cpus.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

enum { MOST_CACHES = 8, FEWEST_CORES_PER_SOCKET = 4 };

// For systems that do not describe their caches.
static const double USUAL_CACHE_BYTES[LEVEL_DRAM] = {32 * 1024, 512 * 1024, 2 * 1024 * 1024};

// The first line of a file under a processor's folder in sysfs, or "".
static Label cpu_attribute(int cpu, const char *name) {
    Label value = {""};
    FILE *file = fopen(FORMATTED("/sys/devices/system/cpu/cpu%d/%s", cpu, name), "r");
    if (file && !fgets(value.text, sizeof value.text, file))
        value.text[0] = '\0';
    if (file)
        fclose(file);
    return value;
}

static bool is_new(Interner *seen, Slice key) {
    size_t known = interner_count(seen);
    return interner_add(seen, key) == known;
}

// Returns how many of the processors are cores of their own.
static size_t list_cpus(Host *host, size_t *allowed) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    sched_getaffinity(0, sizeof mask, &mask);
    AUTO(interner_free) Interner cores = {0};
    for (int round = 0; round < 2; round++) {
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (!CPU_ISSET((size_t)cpu, &mask))
                continue;
            Label siblings = cpu_attribute(cpu, "topology/thread_siblings_list");
            if (round == 1 ||
                is_new(&cores, siblings.text[0] ? slice_of(siblings.text) : KEY_OF(cpu))) {
                host->cpus[(*allowed)++] = cpu;
                CPU_CLR((size_t)cpu, &mask);
            }
        }
    }
    return interner_count(&cores);
}

static void count_cores(Host *host) {
    AUTO(interner_free) Interner cores = {0};
    AUTO(interner_free) Interner sockets = {0};
    AUTO_FREE CpuList online = cpus_online();
    FOR_EACH (cpu, online) {
        Label siblings = cpu_attribute(*cpu, "topology/thread_siblings_list");
        interner_add(&cores, siblings.text[0] ? slice_of(siblings.text) : KEY_OF(*cpu));
        interner_add(&sockets, slice_of(cpu_attribute(*cpu, "topology/physical_package_id").text));
    }
    host->cores = fmax(1, (double)interner_count(&cores));
    host->threads_per_core = fmax(1, (double)online.count / host->cores);
    // A virtual machine may call each of its processors a socket.
    host->sockets = fmax(
        1, fmin((double)interner_count(&sockets), floor(host->cores / FEWEST_CORES_PER_SOCKET)));
}

static void add_up_caches(Host *host) {
    AUTO(interner_free) Interner seen = {0};
    for (size_t thread = 0; thread < host->threads; thread++) {
        for (int index = 0; index < MOST_CACHES; index++) {
            int cpu = host->cpus[thread];
            char level = cpu_attribute(cpu, FORMATTED("cache/index%d/level", index)).text[0];
            Label type = cpu_attribute(cpu, FORMATTED("cache/index%d/type", index));
            Label sharers = cpu_attribute(cpu, FORMATTED("cache/index%d/shared_cpu_list", index));
            Label size = cpu_attribute(cpu, FORMATTED("cache/index%d/size", index));
            double unit = strchr(size.text, 'M') ? 1024 * 1024 : 1024;
            if (level >= '1' && level <= '3' && !string_starts(type.text, "Instruction") &&
                is_new(&seen, slice_of(FORMATTED("%c %s", level, sharers.text))))
                host->cache_bytes[level - '1'] += leading_number(slice_of(size.text), 0) * unit;
        }
    }
    bool described = host->cache_bytes[LEVEL_L1] > 0;
    for (int level = 0; level < LEVEL_DRAM && !described; level++)
        host->cache_bytes[level] = USUAL_CACHE_BYTES[level] * (double)host->threads;
}

#ifdef __x86_64__
static void identify(Host *host) {
    unsigned leaves[2][4] = {{0}};
    for (unsigned sub = 0; sub < 2; sub++)
        __get_cpuid_count(7, sub, &leaves[sub][0], &leaves[sub][1], &leaves[sub][2],
                          &leaves[sub][3]);
    bool avx512 = __builtin_cpu_supports("avx512f");
    bool vnni = leaves[0][2] >> 11 & 1 || leaves[1][0] >> 4 & 1;
    bool bf16 = leaves[1][0] >> 5 & 1;
    bool amx = leaves[0][3] >> 24 & 1;
    bool amx_f16 = leaves[1][0] >> 21 & 1;
    host->isa =
        label_printf("Intel %s%s%s%s%s",
                     avx512                           ? "AVX-512"
                     : __builtin_cpu_supports("avx2") ? "AVX2"
                     : __builtin_cpu_supports("avx")  ? "AVX"
                                                      : "SSE4.1",
                     vnni ? " with Intel DL Boost" : "", bf16 ? " and bfloat16 support" : "",
                     amx ? " and Intel AMX" : "", amx && amx_f16 ? " with float16" : "");
    host->features = isa_from_header(host->isa.text);
    host->is_amd = __builtin_cpu_is("amd");
    unsigned brand[3][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &brand[i][0], &brand[i][1], &brand[i][2], &brand[i][3]);
    Slice name =
        slice_trim((Slice){(const char *)brand, strnlen((const char *)brand, sizeof brand)}, " ");
    host->name = label_printf("%.*s", SLICE_ARGS(name));
}
#elif defined(__aarch64__)
static void identify(Host *host) {
    host->isa = label_printf("AArch64%s", getauxval(AT_HWCAP) & HWCAP_SVE ? " SVE" : "");
    host->features = isa_from_header(host->isa.text);
    host->features.bf16 = getauxval(AT_HWCAP2) & HWCAP2_BF16;
    host->name = (Label){"AArch64 processor"};
}
#else
static void identify(Host *host) {
    host->isa = (Label){"Generic"};
    host->features = isa_from_header(host->isa.text);
    host->name = (Label){"this machine"};
}
#endif

bool host_describe(Host *host, size_t threads, Error *error) {
    *host = (Host){0};
    size_t allowed = 0;
    size_t cores = list_cpus(host, &allowed);
    host->threads = threads ? threads : cores;
    if (!allowed)
        return FAIL(error, "cannot tell which processors this process may use");
    if (host->threads > allowed)
        return FAIL(error, "--threads %zu: this process may use only %s", threads,
                    COUNTED(allowed, "processor"));
    count_cores(host);
    add_up_caches(host);
    identify(host);
    return true;
}

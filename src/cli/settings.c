#include "cli/settings.h"

#include <glob.h>

static bool found(const Symptoms *symptoms, const char *ids) {
    FOR_EACH (finding, symptoms->diagnosis->findings) {
        if (slice_is_one_of(slice_of(finding->rule->id), ids))
            return true;
    }
    return false;
}

// A finding starts at a larger share than is worth a try. Without samples, anything may be.
static bool may_cost(const Symptoms *symptoms, unsigned wall_class) {
    const Breakdown *work = symptoms->wall ? &symptoms->wall->work : NULL;
    return !work || (work->by_class[wall_class] + (wall_class == WALL_MEMORY ? work->faults : 0)) /
                            work->ns >=
                        symptoms->threshold / 2;
}

static bool allocates(const Symptoms *symptoms) {
    return found(symptoms, "page-faults") || may_cost(symptoms, WALL_MEMORY);
}

// Its file's name, or "". Without a folder, the loader takes the one that fits the program.
static Label find_library(const char *name) {
    glob_t paths;
    bool has = glob(FORMATTED("/usr/{lib/*,lib64,lib,local/lib}/%s.so.[0-9]", name), GLOB_BRACE,
                    NULL, &paths) == 0;
    Label file = label_printf("%s", has ? basename(paths.gl_pathv[0]) : "");
    globfree(&paths);
    return file;
}

static bool suits_huge_pages(const Symptoms *symptoms) {
    char modes[64] = "";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
    bool on_request = file && fgets(modes, sizeof modes, file) && strstr(modes, "[madvise]");
    if (file)
        fclose(file);
    return on_request && (allocates(symptoms) || found(symptoms, "far-from-bound"));
}

// The share of each thread that runs the model.
static double cpus_of(const Symptoms *symptoms) {
    return fmax(1, floor(recording_cpus(trace_recording(symptoms->trace)) /
                         fmax(1, round(symptoms->structure->threads_at_once))));
}

static bool suits_all_cpus(const Symptoms *symptoms) {
    return fabs(trace_team_size(symptoms->trace) - cpus_of(symptoms)) > 0;
}

static bool loses_in_threads(const Symptoms *symptoms) {
    return trace_team_size(symptoms->trace) > 1 &&
           (found(symptoms, "cpu-contention oversubscription thread-overhead far-from-bound "
                            "framework-overhead") ||
            may_cost(symptoms, WALL_THREADING));
}

static double half_the_threads(const Symptoms *symptoms) {
    return floor(fmin(trace_team_size(symptoms->trace), cpus_of(symptoms)) / 2);
}

static bool suits_fewer_threads(const Symptoms *symptoms) {
    return half_the_threads(symptoms) >= 1 && loses_in_threads(symptoms);
}

static bool contends(const Symptoms *symptoms) {
    return trace_team_size(symptoms->trace) > 1 && found(symptoms, "cpu-contention");
}

static bool has_its_cpus(const Symptoms *symptoms) {
    return loses_in_threads(symptoms) && !contends(symptoms);
}

static bool suits_all_instructions(const Symptoms *symptoms) {
    return getenv("ONEDNN_MAX_CPU_ISA") || getenv("DNNL_MAX_CPU_ISA") || found(symptoms, "low-isa");
}

// On x86, f32 is rounded to bf16 only in AMX's kernels.
static bool suits_bf16(const Symptoms *symptoms) {
    Isa isa = isa_from_header(trace_header(symptoms->trace, HEADER_ISA));
    return isa.amx || isa.level == ISA_SVE;
}

const TuneSetting SETTINGS[] = {
    {"keep memory", "allocator", KEEP_MEMORY, .suits = allocates},
    {"tcmalloc", "allocator", "LD_PRELOAD={}", allocates, .library = "libtcmalloc_minimal"},
    {"jemalloc", "allocator", "LD_PRELOAD={} MALLOC_CONF=oversize_threshold:0,dirty_decay_ms:-1",
     allocates, .library = "libjemalloc"},
    {"huge pages", "pages", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1 THP_MEM_ALLOC_ENABLE=1",
     .suits = suits_huge_pages},
    {"a thread per CPU", "threads", "OMP_NUM_THREADS={} MKL_NUM_THREADS={}", suits_all_cpus,
     .threads = cpus_of},
    {"half the threads", "threads", "OMP_NUM_THREADS={} MKL_NUM_THREADS={}", suits_fewer_threads,
     .threads = half_the_threads},
    {"spinning threads", "waiting", "OMP_WAIT_POLICY=ACTIVE", .suits = has_its_cpus},
    {"sleeping threads", "waiting", "OMP_WAIT_POLICY=PASSIVE", .suits = contends},
    {"pinned threads", "pinning", "OMP_PROC_BIND=true", .suits = has_its_cpus},
    {"larger caches", "caches", "ONEDNN_PRIMITIVE_CACHE_CAPACITY=65536 LRU_CACHE_CAPACITY=65536",
     .findings = "cache-thrash dynamic-shapes"},
    {"all instructions", "isa", "ONEDNN_MAX_CPU_ISA=ALL", suits_all_instructions, .inexact = true},
    {"bf16 arithmetic", "math", "ONEDNN_DEFAULT_FPMATH_MODE=BF16", suits_bf16, .inexact = true},
    {"frozen weights", "freezing", "TORCHINDUCTOR_FREEZING=1",
     .findings = "weights-repacked unfused-eltwise", .inexact = true},
};

const size_t SETTING_COUNT = COUNT_OF(SETTINGS);

bool setting_suits(Choice *choice, const Symptoms *symptoms) {
    const TuneSetting *setting = choice->setting;
    if (setting->library)
        choice->value = find_library(setting->library);
    if (setting->threads)
        choice->value = label_printf("%.0f", setting->threads(symptoms));
    return (!setting->library || choice->value.text[0]) &&
           (setting->suits ? setting->suits(symptoms) : found(symptoms, setting->findings));
}

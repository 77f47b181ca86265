#include "record/cpus.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_CPUS = 8192 };

const char *system_setting(const char *path_format, ...) {
    static char line[4096];
    AutoText path = {0};
    va_list arguments;
    va_start(arguments, path_format);
    text_vprintf(&path, path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path.data, "re");
    bool has_line = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    return has_line ? line : "";
}

// A list such as "0-3,8". A virtual machine can have many more that are only possible.
CpuList cpus_online(void) {
    CpuList cpus = {0};
    char *end = NULL;
    for (const char *at = system_setting("/sys/devices/system/cpu/online"); is_digit(*at);
         at = end + (*end == ',')) {
        long first = strtol(at, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        while (first <= last && first < MOST_CPUS)
            ARRAY_PUSH(cpus, (int)first++);
    }
    for (long cpu = 0, count = cpus.count ? 0 : sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
        ARRAY_PUSH(cpus, (int)cpu);
    return cpus;
}

double cpus_allowed(void) {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 0;
}

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each.
static double quota_of(const char *root, Slice group) {
    char *period = NULL;
    double quota =
        strtod(system_setting("%s/sys/fs/cgroup%.*s/cpu.max", root, SLICE_ARGS(group)), &period);
    if (quota > 0)
        return quota / strtod(period, NULL);
    quota = strtod(
        system_setting("%s/sys/fs/cgroup/cpu%.*s/cpu.cfs_quota_us", root, SLICE_ARGS(group)), NULL);
    return quota > 0 ? quota / strtod(system_setting("%s/sys/fs/cgroup/cpu%.*s/cpu.cfs_period_us",
                                                     root, SLICE_ARGS(group)),
                                      NULL)
                     : NAN;
}

// A container sees its own group at the top, whatever its name is.
double cpus_quota(const char *root) {
    AutoText path = {0};
    text_printf(&path, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(path.data, "re");
    double least = quota_of(root, slice_of(""));
    for (char line[4096]; groups && fgets(line, sizeof line, groups);) {
        Slice group = slice_trim(slice_of(line), "\n");
        slice_take(&group, ':');
        Slice controllers = slice_take(&group, ':');
        bool limits_cpu = !controllers.length;
        while (controllers.length)
            limits_cpu |= slice_is(slice_take(&controllers, ','), "cpu");
        for (; limits_cpu && group.length; slice_take_last(&group, '/'))
            least = fmin(least, quota_of(root, group));
    }
    if (groups)
        fclose(groups);
    return least;
}

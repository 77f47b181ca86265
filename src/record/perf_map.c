#include "record/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

// Anyone can put anything in /tmp.
static FILE *open_map(uint32_t process, int64_t known_bytes) {
    int descriptor = open(FORMATTED("/tmp/perf-%u.map", process),
                          O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size > known_bytes && lseek(descriptor, known_bytes, SEEK_SET) >= 0)
        return alloc_checked(fdopen(descriptor, "r"));
    if (descriptor >= 0)
        close(descriptor);
    return NULL;
}

// The first function that starts after the address.
static size_t search(const PerfMap *map, uint64_t address) {
    size_t low = 0;
    for (size_t high = map->functions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (map->functions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Code that was freed can be listed again under another name, and the later line holds.
static void add_function(PerfMap *map, JitFunction function) {
    size_t at = search(map, function.start);
    if (at && map->functions.items[at - 1].start == function.start) {
        map->functions.items[at - 1] = function;
        return;
    }
    ARRAY_EXTEND(map->functions, map->functions.count + 1);
    JitFunction *place = map->functions.items + at;
    memmove(place + 1, place, (map->functions.count - 1 - at) * sizeof *place);
    *place = function;
}

// A line is "START SIZE NAME", with the numbers in hexadecimal.
void perf_map_update(PerfMap *map, uint32_t process, int64_t time, Interner *names) {
    if (time < map->read_at)
        return;
    map->read_at = clock_wall_ns();
    FILE *file = open_map(process, map->read_bytes);
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    for (ssize_t length;
         file && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';) {
        char *rest = line;
        uint64_t start = strtoull(rest, &rest, 16);
        uint64_t size = strtoull(rest, &rest, 16);
        map->read_bytes += length;
        if (size && size <= UINT32_MAX)
            add_function(map,
                         (JitFunction){start, (uint32_t)size,
                                       interner_add(names, slice_trim(slice_of(rest), " \n"))});
    }
    if (file)
        fclose(file);
}

const JitFunction *perf_map_find(const PerfMap *map, uint64_t address) {
    size_t after = search(map, address);
    const JitFunction *function = after ? &map->functions.items[after - 1] : NULL;
    return function && address - function->start < function->size ? function : NULL;
}

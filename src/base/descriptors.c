#include "base/descriptors.h"

#include <unistd.h>

// A container's limit can be a billion, and descriptors are handed out from the bottom.
enum { MOST_DESCRIPTORS = 1 << 16 };

void descriptors_close_from(int first) {
    long limit = sysconf(_SC_OPEN_MAX);
    for (int descriptor = first; descriptor < limit && descriptor < MOST_DESCRIPTORS; descriptor++)
        close(descriptor);
}

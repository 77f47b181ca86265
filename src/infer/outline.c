#include "infer/outline.h"

Outline outline_copy(const Outline *outline) {
    Outline copy = *outline;
    ARRAY_UNSHARE(copy.slots);
    ARRAY_UNSHARE(copy.stacks);
    ARRAY_UNSHARE(copy.layers);
    return copy;
}

void outline_free(Outline *outline) {
    free(outline->slots.items);
    free(outline->stacks.items);
    free(outline->layers.items);
}

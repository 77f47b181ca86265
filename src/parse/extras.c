#include "parse/extras.h"

#include <math.h>

#include "parse/tensors.h"

double masked_elements(const Dims *dst, double mask) {
    uint32_t bits = (uint32_t)fmod(mask, 1 << MAX_RANK);
    double elements = 1;
    for (size_t i = 0; i < dst->rank; i++)
        elements *= bits >> i & 1 ? dst->size[i] : 1;
    return elements;
}

// "sum", "binary_add:f32:3:ab", or "dw:k3s1p1".
void extras_read(const Op *op, const Dims *dst, Problem *problem) {
    for (Slice list = field_value(op->attrs, "attr-post-ops"); list.length;) {
        Slice item = slice_take(&list, '+');
        Keyed window;
        if (slice_starts(item, "sum")) {
            problem->extra_bytes += problem->dst * op->tensors->dst->bits / 8;
        } else if (slice_skip(&item, "binary_")) {
            slice_take(&item, ':');
            unsigned bits = type_bits(slice_take(&item, ':'));
            problem->extra_bytes += masked_elements(dst, leading_number(item, 0)) * bits / 8;
        } else if ((slice_skip(&item, "dw:") || slice_skip(&item, "dw_")) &&
                   keyed_parse(&window, slice_take(&item, ':'))) {
            problem->extra_flops +=
                2 * problem->dst *
                pow(keyed_get(&window, "k", 3) / fmax(1, keyed_get(&window, "s", 1)), 2);
        }
    }
}

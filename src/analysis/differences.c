#include "analysis/differences.h"

// Who owns the scratchpad changes no kernel.
static Label attributes_of(const Op *op) {
    AutoText kept = {0};
    for (Slice rest = slice_of(op->attrs); rest.length;) {
        Slice item = slice_take(&rest, ' ');
        if (slice_skip(&item, "attr-") && !slice_starts(item, "scratchpad"))
            text_join(&kept, " ", "%.*s", SLICE_ARGS(item));
    }
    return label_printf("%s", kept.length ? kept.data : "no attributes");
}

Label difference_value(Difference difference, const Op *op) {
    const Tensors *tensors = op->tensors;
    switch (difference) {
    case DIFFERS_IN_DEVICE:
        return label_printf("%s", op->engine);
    case DIFFERS_IN_TYPES:
        return label_printf("%s", tensors->types);
    case DIFFERS_IN_KERNEL:
        return label_printf("%s", op->impl);
    case DIFFERS_IN_ALGORITHM:
        return label_printf("%s", op->alg);
    case DIFFERS_IN_THREADS:
        return label_printf("%s", !op->is.blas        ? ""
                                  : op->is.one_thread ? "one thread"
                                                      : "all threads");
    case DIFFERS_IN_ATTRIBUTES:
        return attributes_of(op);
    case DIFFERS_IN_LAYOUT:
        return label_printf("%s", tensors->layouts);
    default:
        return *tensors->src->strides || *tensors->weights->strides || *tensors->dst->strides
                   ? label_printf("strides %s:%s:%s", tensors->src->strides,
                                  tensors->weights->strides, tensors->dst->strides)
                   : label_printf("%s", *tensors->src->flags ? "dense" : "");
    }
}

bool ops_differ_in(Difference difference, const Op *a, const Op *b) {
    Label values[] = {difference_value(difference, a), difference_value(difference, b)};
    return *values[0].text && *values[1].text && !string_is(values[0].text, values[1].text);
}

const char *difference_name(Difference difference) {
    static const char *const names[DIFFERENCE_COUNT] = {
        [DIFFERS_IN_DEVICE] = "another device", [DIFFERS_IN_TYPES] = "other data types",
        [DIFFERS_IN_KERNEL] = "another kernel", [DIFFERS_IN_ALGORITHM] = "another algorithm",
        [DIFFERS_IN_THREADS] = "other threads", [DIFFERS_IN_ATTRIBUTES] = "other attributes",
        [DIFFERS_IN_LAYOUT] = "another layout", [DIFFERS_IN_STRIDES] = "other strides"};
    return names[difference];
}

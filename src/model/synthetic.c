#include "model/synthetic.h"

const Op *synthetic_matmul(Catalog *catalog, double batch, double m, double k, double n) {
    return catalog_add(catalog,
                       &(Descriptor){.kind = slice_of("matmul"),
                                     .operands.types = {"f32", "f32", "f32"},
                                     .product = {batch, m, k, n, .listed_batch = batch > 1}});
}

const Op *synthetic_vector_op(Catalog *catalog, const char *name, const char *dims) {
    bool gelu = string_is(name, "gelu");
    const char *kind = gelu                         ? "eltwise"
                       : string_is(name, "softmax") ? "softmax"
                                                    : "layer_normalization";
    return catalog_add(catalog, &(Descriptor){.kind = slice_of(kind),
                                              .operands.types = {"f32", NULL, "f32"},
                                              .aux = slice_of(gelu ? "alg:eltwise_gelu_erf" : ""),
                                              .shape = slice_of(dims)});
}

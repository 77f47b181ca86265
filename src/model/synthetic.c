#include "model/synthetic.h"

static const Op *intern(Catalog *catalog, const char *kind, const char *tensors, const char *aux,
                        const char *shape) {
    catalog->limit = catalog->ops.count + 1;
    return catalog_intern(catalog, &(Descriptor){.kind = slice_of(kind),
                                                 .tensors = slice_of(tensors),
                                                 .aux = slice_of(aux),
                                                 .shape = slice_of(shape)});
}

const Op *synthetic_matmul(Catalog *catalog, double batch, double m, double k, double n) {
    Text shape = {0};
    if (batch > 1)
        text_printf(&shape, "%.0fx%.0fx%.0f:%.0fx%.0fx%.0f", batch, m, k, batch, k, n);
    else
        text_printf(&shape, "%.0fx%.0f:%.0fx%.0f", m, k, k, n);
    const Op *op = intern(catalog, "matmul",
                          "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0",
                          "", text_string(&shape));
    text_free(&shape);
    return op;
}

const Op *synthetic_vector_op(Catalog *catalog, const char *name, const char *dims) {
    bool gelu = string_is(name, "gelu");
    const char *kind = gelu                         ? "eltwise"
                       : string_is(name, "softmax") ? "softmax"
                                                    : "layer_normalization";
    return intern(catalog, kind, "src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0",
                  gelu ? "alg:eltwise_gelu_erf" : "", dims);
}

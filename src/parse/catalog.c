#include "parse/catalog.h"

#include "parse/attrs.h"
#include "parse/traits.h"

typedef struct {
    const char *name;
    OpKind op_kind;
    OpClass op_class;
} KindEntry;

static const KindEntry KINDS[] = {
    {"reorder", KIND_REORDER, CLASS_REORDER},
    {"matmul", KIND_MATMUL, CLASS_MATMUL},
    {"inner_product", KIND_INNER_PRODUCT, CLASS_MATMUL},
    {"gemm_api", KIND_GEMM_API, CLASS_MATMUL},
    {"gemm", KIND_MATMUL, CLASS_MATMUL},
    {"brgemm", KIND_BRGEMM, CLASS_MATMUL},
    {"gated_mlp", KIND_GATED_MLP, CLASS_MATMUL},
    {"sdpa", KIND_SDPA, CLASS_ATTENTION},
    {"convolution", KIND_CONVOLUTION, CLASS_CONVOLUTION},
    {"convolution_relu", KIND_CONVOLUTION, CLASS_CONVOLUTION},
    {"deconvolution", KIND_DECONVOLUTION, CLASS_CONVOLUTION},
    {"rnn", KIND_RNN, CLASS_RNN},
    {"softmax", KIND_SOFTMAX, CLASS_SOFTMAX},
    {"logsoftmax", KIND_SOFTMAX, CLASS_SOFTMAX},
    {"batch_normalization", KIND_BATCH_NORM, CLASS_NORM},
    {"layer_normalization", KIND_LAYER_NORM, CLASS_NORM},
    {"group_normalization", KIND_GROUP_NORM, CLASS_NORM},
    {"lrn", KIND_LRN, CLASS_NORM},
    {"eltwise", KIND_ELTWISE, CLASS_ACTIVATION},
    {"prelu", KIND_PRELU, CLASS_ACTIVATION},
    {"pooling", KIND_POOLING, CLASS_POOLING},
    {"binary", KIND_BINARY, CLASS_ELEMENTWISE},
    {"sum", KIND_SUM, CLASS_ELEMENTWISE},
    {"reduction", KIND_REDUCTION, CLASS_REDUCTION},
    {"transform", KIND_TRANSFORM, CLASS_REORDER},
    {"concat", KIND_CONCAT, CLASS_MOVEMENT},
    {"shuffle", KIND_SHUFFLE, CLASS_MOVEMENT},
    {"resampling", KIND_RESAMPLING, CLASS_MOVEMENT},
    {"zero_pad", KIND_ZERO_PAD, CLASS_MOVEMENT},
};

// A partition is classed by the first of these words that its kind contains.
static const struct {
    const char *word;
    OpClass op_class;
} PARTITION_WORDS[] = {
    {"sdp", CLASS_ATTENTION},       {"mha", CLASS_ATTENTION},    {"conv", CLASS_CONVOLUTION},
    {"matmul", CLASS_MATMUL},       {"mlp", CLASS_MATMUL},       {"pool", CLASS_POOLING},
    {"norm", CLASS_NORM},           {"unary", CLASS_ACTIVATION}, {"binary", CLASS_ELEMENTWISE},
    {"reduction", CLASS_REDUCTION},
};

// oneDNN 2 printed "softmax_v2" and the like for what is the same op.
static Slice without_v2(Slice kind) {
    return slice_ends(kind, "_v2") ? (Slice){kind.data, kind.length - 3} : kind;
}

static const KindEntry *find_kind(Slice name) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (slice_is(without_v2(name), KINDS[i].name))
            return &KINDS[i];
    }
    return NULL;
}

bool kind_is_known(Slice name) {
    return find_kind(name) != NULL;
}

static OpClass partition_class(const char *kind) {
    for (size_t i = 0; i < COUNT_OF(PARTITION_WORDS); i++) {
        if (strstr(kind, PARTITION_WORDS[i].word))
            return PARTITION_WORDS[i].op_class;
    }
    return CLASS_OTHER;
}

static void classify(Op *op, const Descriptor *descriptor) {
    const KindEntry *entry =
        !source_is_blas(descriptor->source) ? find_kind(descriptor->kind) : NULL;
    op->source = descriptor->source;
    op->op_kind = descriptor->op_kind;
    op->op_class = descriptor->op_kind == KIND_MATMUL ? CLASS_MATMUL : CLASS_OTHER;
    if (descriptor->op_kind == KIND_PARTITION) {
        op->op_class = partition_class(op->kind);
    } else if (entry) {
        op->op_kind = entry->op_kind;
        op->op_class = entry->op_class;
    }
    op->is = descriptor->is;
    op->direction = (uint8_t)(1 + slice_word_index(descriptor->prop,
                                                   "backward_data backward_weights backward"));
}

static Slice algorithm(const Op *op) {
    Slice alg = op->op_kind == KIND_PARTITION ? slice_of("") : field_value(op->aux, "alg");
    alg = slice_take(&alg, ':');
    Slice rest = alg;
    return slice_skip(&rest, op->kind) && slice_skip(&rest, "_") ? rest : alg;
}

static const Tensors *intern_tensors(Catalog *catalog, const Descriptor *descriptor) {
    bool as_values = descriptor->operands.types[OPERAND_SRC];
    uint32_t id =
        interner_add(&catalog->tensor_fields, as_values ? KEY_OF(descriptor->operands)
                                                        : slice_trim(descriptor->tensors, " "));
    if (id == catalog->tensors.count)
        ARRAY_PUSH(catalog->tensors, as_values
                                         ? tensors_build(&descriptor->operands, &catalog->strings)
                                         : tensors_parse(descriptor->tensors, &catalog->strings));
    return catalog->tensors.items[id];
}

static Slice shape_of(const Descriptor *descriptor, Text *scratch) {
    const Product *product = &descriptor->product;
    if (product->batch == 0)
        return slice_trim(descriptor->shape, " ");
    text_truncate(scratch, 0);
    if (product->listed_batch)
        text_printf(scratch, "%.0fx%.0fx%.0f:%.0fx%.0fx%.0f", product->batch, product->m,
                    product->k, product->shared_weights ? 1 : product->batch, product->k,
                    product->n);
    else
        text_printf(scratch, "%.0fx%.0f:%.0fx%.0f", product->m, product->k, product->k, product->n);
    return text_slice(scratch);
}

const Op *catalog_intern(Catalog *catalog, const Descriptor *descriptor) {
    Interner *strings = &catalog->strings;
    text_truncate(&catalog->scratch, 0);
    attrs_modernize(descriptor->attrs, &catalog->scratch);
    Op op = {
        .engine = interner_printable(strings, descriptor->engine),
        .kind = interner_printable(strings, without_v2(descriptor->kind)),
        .impl = interner_printable(strings, descriptor->impl),
        .prop = interner_printable(strings, descriptor->prop),
        .attrs = interner_printable(strings, text_slice(&catalog->scratch)),
        .aux = interner_printable(strings, slice_trim(descriptor->aux, " ")),
        .tensors = intern_tensors(catalog, descriptor),
    };
    op.shape = interner_printable(strings, shape_of(descriptor, &catalog->scratch));
    const void *identity[] = {op.engine, op.kind, op.impl,  op.prop,
                              op.attrs,  op.aux,  op.shape, op.tensors};
    op.id = interner_find(&catalog->identities, KEY_OF(identity));
    if (op.id != NOT_INTERNED)
        return catalog->ops.items[op.id];
    if (catalog->ops.count >= catalog->limit) {
        catalog->overflowed = true;
        return NULL;
    }

    op.id = interner_add(&catalog->identities, KEY_OF(identity));
    classify(&op, descriptor);
    op.alg = interner_printable(strings, algorithm(&op));
    problem_parse(&op, &descriptor->product);
    traits_read(&op);
    Op *kept = arena_alloc(&strings->arena, sizeof *kept);
    *kept = op;
    ARRAY_PUSH(catalog->ops, kept);
    return kept;
}

const Op *catalog_add(Catalog *catalog, const Descriptor *descriptor) {
    catalog->limit = catalog->ops.count + 1;
    return catalog_intern(catalog, descriptor);
}

// The op is typed again from its text, so that a report matches logs as this release reads them.
const Op *catalog_restore(Catalog *catalog, Descriptor descriptor, const char *source,
                          const char *op_class) {
    Source named = source_named(slice_of(source));
    if (named != SOURCE_COUNT && (source_is_blas(named) || named == SOURCE_MODULE)) {
        descriptor.source = named;
        bool multiplies = string_is(op_class, class_name(CLASS_MATMUL)) ||
                          string_is(op_class, class_name(CLASS_ATTENTION));
        descriptor.op_kind = multiplies ? KIND_MATMUL : KIND_UNKNOWN;
    }
    return catalog_add(catalog, &descriptor);
}

void catalog_free(Catalog *catalog) {
    FREE_ALL(catalog->ops.items, catalog->tensors.items);
    interner_free(&catalog->identities);
    interner_free(&catalog->strings);
    interner_free(&catalog->tensor_fields);
    text_free(&catalog->scratch);
}

#include "replay/worker/library.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>

enum { OUT_OF_MEMORY = 1, INVALID_ARGUMENTS = 2, UNIMPLEMENTED = 3 };
enum { ENGINE_CPU = 1, STREAM_IN_ORDER = 1, TAG_ANY = 1, LAST_TYPE = 63, LAST_ALGORITHM = 0x3000f };

// The start of version 2's memory descriptor, which is a plain struct.
typedef struct {
    int rank;
    Integers dims;
    int type;
    Integers padded_dims, padded_offsets;
    int64_t offset;
    int format;
    Integers strides;
    int block_count;
    Integers block_sizes, block_dims;
} OldDescriptor;
enum { OLD_DESCRIPTOR_BYTES = 1024 };

bool library_open(Library *library, const char *path) {
    *library = (Library){dlopen(path ? path : "libdnnl.so.3", RTLD_NOW), .major = 0};
    if (!library->handle && !path)
        library->handle = dlopen("libdnnl.so.2", RTLD_NOW);
    if (!library->handle)
        return path ? FAIL(&library->error, "--onednn: %s", dlerror())
                    : FAIL(&library->error,
                           "oneDNN is not installed. Install the package libdnnl-dev (Debian, "
                           "Ubuntu) or onednn (Fedora, conda-forge), or give the path of a "
                           "libdnnl.so with --onednn");
    const int *(*version)(void) = dlsym(library->handle, "dnnl_version");
    if (!version || version()[0] < 2 || version()[0] > 3)
        return FAIL(&library->error, "%s is not a library of oneDNN 2 or 3",
                    path ? path : "libdnnl");
    library->major = version()[0];
    library->minor = version()[1];
    library->patch = version()[2];
    // Only from 3.2 on can it say why kernels decline. Earlier versions get dnnl_set_verbose().
    unsetenv("DNNL_VERBOSE");
    setenv("ONEDNN_VERBOSE",
           library->major == 3 && library->minor >= 2 ? "check,dispatch,profile_create" : "0", 1);
    DNNL(library, "engine_create", &library->engine, ENGINE_CPU, (size_t)0);
    DNNL(library, "stream_create", &library->stream, library->engine, (unsigned)STREAM_IN_ORDER);
    return !error_is_set(&library->error);
}

void *library_function(Library *library, const char *name) {
    void *function = dlsym(library->handle, FORMATTED("dnnl_%s", name));
    if (!function)
        LIBRARY_FAIL(library, "it needs a newer oneDNN, which has dnnl_%s", name);
    return error_is_set(&library->error) ? NULL : function;
}

void library_check(Library *library, int status) {
    if (status)
        LIBRARY_FAIL(library, "%s",
                     status == UNIMPLEMENTED ? "this oneDNN has no kernel for it on this CPU"
                     : status == INVALID_ARGUMENTS
                         ? "this oneDNN rejects its sizes, types or attributes"
                     : status == OUT_OF_MEMORY ? "oneDNN ran out of memory"
                                               : FORMATTED("oneDNN failed with status %d", status));
}

void *library_own(Library *library, void *object, const char *destroyer) {
    if (object)
        ARRAY_PUSH(library->owned, (Owned){object, destroyer});
    return object;
}

void library_release(Library *library) {
    while (library->owned.count) {
        Owned owned = library->owned.items[--library->owned.count];
        library->error = (Error){0};
        if (owned.destroyer)
            DNNL(library, owned.destroyer, owned.object);
        else
            free(owned.object);
    }
    library->error = (Error){0};
}

int library_constant(Library *library, const char *to_text, int most, const char *name) {
    const char *(*text_of)(int) = library_function(library, to_text);
    for (int value = 0; text_of && value <= most; value++) {
        const char *text = text_of(value);
        if (string_is(text, name) ||
            (strstr(text, "_mode_") && string_is(strrchr(text, '_') + 1, name)))
            return value;
    }
    LIBRARY_FAIL(library, "this oneDNN does not know %s", name);
    return 0;
}

int library_type(Library *library, const Name *name) {
    return *name->text ? library_constant(library, "dt2str", LAST_TYPE, name->text) : 0;
}

int library_algorithm(Library *library, const Name *name) {
    return library_constant(library, "alg_kind2str", LAST_ALGORITHM, name->text);
}

Integers integers_of(const Dims *dims) {
    Integers integers = {{0}};
    for (size_t i = 0; i < dims->rank; i++)
        integers.size[i] = (int64_t)fmax(-0x1p62, fmin(0x1p62, dims->size[i]));
    return integers;
}

// A tag lists the dimensions from the outermost in, and then the blocks: "aBcd8b". Returns false if
// it does not fit the tensor.
static bool lay_out(const TensorSpec *tensor, OldDescriptor *layout) {
    size_t rank = tensor->dims.rank;
    Dims padded = tensor->dims;
    Dims blocks = dims_masked(padded, 0);
    if (tensor_tag_rank(tensor) != rank)
        return false;
    for (Slice rest = slice_of(tensor->tag.text + rank); rest.length; layout->block_count++) {
        double size = leading_number(rest, 0);
        rest = slice_after(rest, slice_count_digits(rest));
        size_t dim = rest.length ? (size_t)(rest.data[0] - 'a') : rank;
        if (size < 1 || size > INT32_MAX || dim >= rank || layout->block_count == MAX_RANK)
            return false;
        rest = slice_after(rest, 1);
        blocks.size[dim] *= size;
        layout->block_sizes.size[layout->block_count] = (int64_t)size;
        layout->block_dims.size[layout->block_count] = (int64_t)dim;
    }
    Dims strides = {rank, {0}};
    double stride = dims_product(&blocks);
    for (size_t place = rank; place-- > 0;) {
        size_t dim = (size_t)(tolower((unsigned char)tensor->tag.text[place]) - 'a');
        if (dim >= rank || strides.size[dim] > 0)
            return false;
        strides.size[dim] = stride;
        padded.size[dim] = ceil(padded.size[dim] / blocks.size[dim]) * blocks.size[dim];
        stride *= fmax(1, padded.size[dim] / blocks.size[dim]);
    }
    layout->padded_dims = integers_of(&padded);
    layout->strides = integers_of(tensor->strides.rank == rank ? &tensor->strides : &strides);
    return true;
}

void *library_describe(Library *library, const TensorSpec *tensor) {
    if (!*tensor->type.text)
        return NULL;
    int rank = (int)tensor->dims.rank;
    int type = library_type(library, &tensor->type);
    OldDescriptor layout = {rank, integers_of(&tensor->dims), type, .format = 2};
    const int64_t *dims = layout.dims.size;
    if (!tensor->library_chose && !lay_out(tensor, &layout))
        LIBRARY_FAIL(library, "the layout '%s' is too old, or does not fit its sizes",
                     tensor->tag.text);
    if (library->major == 2) {
        OldDescriptor *old = library_own(library, alloc_zeroed(1, OLD_DESCRIPTOR_BYTES), NULL);
        *old = layout;
        if (tensor->library_chose)
            DNNL(library, "memory_desc_init_by_tag", old, rank, dims, type, TAG_ANY);
        return old;
    }
    void *made = NULL;
    if (tensor->library_chose)
        DNNL(library, "memory_desc_create_with_tag", &made, rank, dims, type, TAG_ANY);
    else if (layout.block_count)
        DNNL(library, "memory_desc_create_with_string_tag", &made, rank, dims, type,
             &tensor->tag.text[0]);
    else
        DNNL(library, "memory_desc_create_with_strides", &made, rank, dims, type,
             &layout.strides.size[0]);
    return library_own(library, made, "memory_desc_destroy");
}

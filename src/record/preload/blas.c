// Times the products of a BLAS, and logs them with their shapes.
//
// On x86-64 and aarch64, integers and pointers are passed in order in one set of registers and then
// in 8-byte slots of the stack, and alpha and beta in another set. So one signature passes on any
// routine's arguments bit for bit, whatever the width of its integers.
#include "record/preload/blas.h"

#include <errno.h>

#if defined(__x86_64__) || defined(__AARCH64EL__)

enum { LONGEST_TEXT = 900, LONGEST_GROUP = 140 };
enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111, CBLAS_ONLY_CONJUGATE = 114 };

typedef const char *Word;

#define WORDS(WORD)                                                                                \
    WORD(0), WORD(1), WORD(2), WORD(3), WORD(4), WORD(5), WORD(6), WORD(7), WORD(8), WORD(9),      \
        WORD(10), WORD(11), WORD(12), WORD(13), WORD(14), WORD(15), WORD(16), WORD(17), WORD(18),  \
        WORD(19)
#define PARAMETER(index) Word word##index
#define ARGUMENT(index) word##index
#define FROM_ARRAY(index) words[index]

typedef Word AnyRoutine(WORDS(PARAMETER), double alpha, double beta);

// A call's arguments after CBLAS's first, which gives the order.
typedef struct {
    const Routine *routine;
    const Word *words;
    bool is_row_major;
    size_t integer_bytes;
} Call;

// In oneDNN's terms: `batch` products of (m x k) by (k x n), the latter being the weights.
typedef struct {
    int32_t batch, m, k, n;
    bool is_source_plain, are_weights_plain, shares_weights;
    const void *weights;
    bool is_refused; // a leading dimension is too small, so the library only prints an error
} Shape;

// No size needs more than the low half of a wide integer.
static int32_t integer_in(Word address) {
    int32_t value;
    memcpy(&value, address, sizeof value);
    return value;
}

static int32_t scalar(const Call *call, size_t index) {
    return call->routine->is_cblas ? (int32_t)(intptr_t)call->words[index]
                                   : integer_in(call->words[index]);
}

static int32_t size_of(const Call *call, size_t index, size_t group) {
    return call->routine->form == GEMM_BATCH
               ? integer_in(call->words[index] + group * call->integer_bytes)
               : scalar(call, index);
}

static bool is_plain(const Call *call, size_t index, size_t group) {
    if (!call->routine->is_cblas)
        return strchr("NnRr", call->words[index][group]);
    // It is an enum, whatever the width of the sizes.
    int32_t transposition = call->routine->form == GEMM_BATCH
                                ? integer_in(call->words[index] + group * sizeof(int))
                                : scalar(call, index);
    return transposition == CBLAS_NO_TRANSPOSE || transposition == CBLAS_ONLY_CONJUGATE;
}

// A column-major (m x k) by (k x n) is the row-major (n x k) by (k x m), with the operands swapped.
static Shape shape_of(const Call *call, size_t group) {
    const Routine *routine = call->routine;
    size_t scalar_words =
        !(routine->is_cblas && routine->has_real_scalars && routine->form != GEMM_BATCH);
    bool rows = call->is_row_major;
    if (routine->form == GEMV) {
        bool plain = is_plain(call, 0, 0);
        return (Shape){1,
                       1,
                       scalar(call, 1 + plain),
                       scalar(call, 2 - plain),
                       true,
                       plain != rows,
                       false,
                       call->words[3 + scalar_words],
                       scalar(call, 4 + scalar_words) < scalar(call, 1 + rows)};
    }
    bool is_strided = routine->form == GEMM_BATCH_STRIDED;
    size_t a = 5 + scalar_words;
    size_t weights = a + (rows ? 2 + is_strided : 0);
    Shape shape = {1,
                   size_of(call, 3 - rows, group),
                   size_of(call, 4, group),
                   size_of(call, 2 + rows, group),
                   is_plain(call, !rows, group),
                   is_plain(call, rows, group),
                   is_strided && !scalar(call, weights + 2),
                   call->words[weights],
                   false};
    size_t b = a + 2 + is_strided;
    shape.is_refused =
        size_of(call, weights + 1, group) < (shape.are_weights_plain ? shape.n : shape.k) ||
        size_of(call, (rows ? a : b) + 1, group) < (shape.is_source_plain ? shape.k : shape.m) ||
        size_of(call, b + 3 + is_strided + scalar_words, group) < shape.n;
    if (is_strided)
        shape.batch = scalar(call, a + 9 + scalar_words);
    if (routine->form == GEMM_BATCH) {
        shape.batch = size_of(call, 14, group);
        shape.weights = NULL;
    }
    return shape;
}

static char *put_matrix(char *at, bool is_batched, int32_t batch, int32_t rows, int32_t columns) {
    if (is_batched)
        at = put_text(put_number(at, (uint64_t)batch, 1), "x");
    return put_number(put_text(put_number(at, (uint64_t)rows, 1), "x"), (uint64_t)columns, 1);
}

static const char *tag_of(bool plain, bool is_batched) {
    return is_batched ? (plain ? "abc:" : "acb:") : (plain ? "ab:" : "ba:");
}

// Returns false for a call without work. A batch with more groups than fit gets no shape.
static bool describe(const Call *call, const Binding *binding, bool is_alone, char *text,
                     Shape *first) {
    const Routine *routine = call->routine;
    bool is_batched = routine->form == GEMM_BATCH || routine->form == GEMM_BATCH_STRIDED;
    int32_t groups = routine->form == GEMM_BATCH ? scalar(call, 13) : 1;
    if (groups <= 0)
        return false;
    *first = shape_of(call, 0);
    char *at = put_text(put_text(put_text(text, binding->source), ","), routine->kind);
    at = put_text(put_text(put_text(at, is_alone ? ",threads:1," : ",,"), routine->types), ",");
    at = put_text(put_text(at, tag_of(first->is_source_plain, is_batched)),
                  tag_of(first->are_weights_plain, is_batched));
    char *shapes = at = put_text(at, is_batched ? "abc," : "ab,");
    for (size_t group = 0; group < (size_t)groups; group++) {
        Shape shape = group ? shape_of(call, group) : *first;
        if (shape.batch <= 0 || shape.m <= 0 || shape.k <= 0 || shape.n <= 0 || shape.is_refused)
            continue;
        if (at > text + LONGEST_TEXT - LONGEST_GROUP) {
            *shapes = '\0';
            return true;
        }
        at = put_matrix(put_text(at, at > shapes ? "+" : ""), is_batched, shape.batch, shape.m,
                        shape.k);
        at = put_matrix(put_text(at, ":"), is_batched, shape.shares_weights ? 1 : shape.batch,
                        shape.k, shape.n);
    }
    *at = '\0';
    return at > shapes;
}

static void log_call(const Routine *routine, const Binding *binding, const Word *words,
                     int64_t start) {
    int64_t end = sender_now();
    int kept = errno;
    Call call = {routine, words + routine->is_cblas,
                 routine->is_cblas && (int32_t)(intptr_t)words[0] == CBLAS_ROW_MAJOR,
                 binding->has_wide_integers ? 8 : 4};
    int threads = binding->threads ? binding->threads() : 0;
    char text[LONGEST_TEXT];
    Shape first;
    if (describe(&call, binding, threads == 1 || (binding->in_parallel && binding->in_parallel()),
                 text, &first))
        send_product(start, end, (unsigned)threads, first.weights, text);
    errno = kept;
}

static bool is_made_by(const Binding *binding, const void *code) {
    return (uintptr_t)code >= binding->first && (uintptr_t)code < binding->end;
}

// One entry point may call another, on this thread or on the library's team. An error handler may
// leave by longjmp, so a call is within another only if it is deeper in the stack and comes from a
// BLAS, or from here after a tail call.
static Word pass_on(Routine *routine, void *caller, const Word *words, double alpha, double beta) {
    static PER_THREAD uintptr_t outer_frame;
    static PER_THREAD const void *outer_function;
    Binding *binding = binding_of(routine, caller);
    AnyRoutine *function = __extension__(AnyRoutine *) binding->function;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_inner =
        frame < outer_frame && (binding->is_own_call || is_made_by(binding, outer_function) ||
                                is_made_by(binding, routine));
    if (binding->is_silent || is_inner || !sender_channel() ||
        (binding->is_own_call && sender_is_member()))
        return function(WORDS(FROM_ARRAY), alpha, beta);
    uint64_t logged = sender_count();
    outer_frame = frame;
    outer_function = binding->function;
    if (binding->is_mkl)
        mkl_begin_call();
    int64_t start = sender_now();
    Word result = function(WORDS(FROM_ARRAY), alpha, beta);
    outer_frame = 0;
    if (binding->is_mkl)
        mkl_end_call();
    if (binding->is_mkl || sender_count() == logged)
        log_call(routine, binding, words, start);
    else
        binding->is_silent = true;
    return result;
}

#define WRAP(symbol, ...)                                                                          \
    EXPORTED AnyRoutine blas_##symbol;                                                             \
    HIDDEN_VERSION(symbol);                                                                        \
    Word blas_##symbol(WORDS(PARAMETER), double alpha, double beta) {                              \
        static Routine routine = {#symbol, __VA_ARGS__, NULL};                                     \
        return pass_on(&routine, __builtin_return_address(0), (const Word[]){WORDS(ARGUMENT)},     \
                       alpha, beta);                                                               \
    }

#define SPELLINGS(prefix, name, types, form, has_real_scalars)                                     \
    WRAP(prefix##name##_, #name, types, form, false, has_real_scalars)                             \
    WRAP(prefix##name##_64_, #name, types, form, false, has_real_scalars)                          \
    WRAP(prefix##cblas_##name, #name, types, form, true, has_real_scalars)                         \
    WRAP(prefix##cblas_##name##64_, #name, types, form, true, has_real_scalars)

#define ROUTINE(name, ...)                                                                         \
    SPELLINGS(, name, __VA_ARGS__)                                                                 \
    SPELLINGS(scipy_, name, __VA_ARGS__)                                                           \
    WRAP_SUFFIXED(name, __VA_ARGS__)

// The reference library's own spelling for 64-bit integers.
#define WRAP_SUFFIXED(name, types, form, has_real_scalars)                                         \
    WRAP(cblas_##name##_64, #name, types, form, true, has_real_scalars)

#define PRODUCTS(letter, types, has_real_scalars)                                                  \
    ROUTINE(letter##gemm, types, GEMM, has_real_scalars)                                           \
    ROUTINE(letter##gemv, types, GEMV, has_real_scalars)                                           \
    ROUTINE(letter##gemm_batch, types, GEMM_BATCH, has_real_scalars)                               \
    ROUTINE(letter##gemm_batch_strided, types, GEMM_BATCH_STRIDED, has_real_scalars)

PRODUCTS(s, "f32:f32:f32", true)
PRODUCTS(d, "f64:f64:f64", true)
PRODUCTS(c, "c32:c32:c32", false)
PRODUCTS(z, "c64:c64:c64", false)
PRODUCTS(sb, "bf16:bf16:f32", true)
ROUTINE(bgemm, "bf16:bf16:bf16", GEMM, false)
ROUTINE(bgemv, "bf16:bf16:bf16", GEMV, false)
ROUTINE(shgemm, "f16:f16:f32", GEMM, true)

#endif

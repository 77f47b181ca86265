// Makes MKL's logging cheap. Formatting a line costs MKL more than a small product takes, so for
// the calls that blas.c times, our record takes the place of MKL's line. MKL logs its other calls.
#include "record/preload/blas.h"

#include <time.h>

// MKL reads its clock before and after the work, and then only writes the line. An error handler
// that leaves by longjmp costs the thread's next line.
static PER_THREAD enum { NOT_TIMED, TIMED, COMPUTING, WRITING_LINE, LINE_TAKEN } stage;

// Once such a line has reached us, the banner is out, and the lines go to no file of the user's.
static _Atomic bool skips_lines;

// The same for one call, whose line is either formatted and printed, or neither.
static PER_THREAD bool skips_line;

void mkl_begin_call(void) {
    stage = TIMED;
    skips_line = skips_lines;
}

void mkl_end_call(void) {
    stage = NOT_TIMED;
}

bool mkl_take_line(const char *text, size_t length) {
    if (stage == NOT_TIMED || stage == LINE_TAKEN || is_header(text, length))
        return false;
    stage = LINE_TAKEN;
    skips_lines = true;
    return true;
}

// MKL's own version runs cpuid, which leaves a virtual machine for microseconds.
EXPORTED double mkl_serv_dsecnd(void);
double mkl_serv_dsecnd(void) {
    stage = stage == TIMED ? COMPUTING : stage == COMPUTING ? WRITING_LINE : stage;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#ifdef __x86_64__

// These functions are MKL's own affair, so nothing is assumed of their arguments: all the registers
// that can hold one are passed on, and more of the stack than LAPACK's longest list needs.
typedef struct {
    uint64_t words[48];
} Stack;

#define SIX(EACH) EACH(0), EACH(1), EACH(2), EACH(3), EACH(4), EACH(5)
#define EIGHT(EACH) SIX(EACH), EACH(6), EACH(7)
#define WORD(index) word##index
#define REAL(index) real##index
#define WORD_PARAMETER(index) uint64_t WORD(index)
#define REAL_PARAMETER(index) double REAL(index)
#define ANY_PARAMETERS SIX(WORD_PARAMETER), EIGHT(REAL_PARAMETER), Stack stack

typedef uint64_t AnyFunction(uint64_t first, ...);

static bool skips_text(void) {
    return stage == WRITING_LINE && skips_line;
}

static bool skips_printing(void) {
    bool skips = skips_text();
    stage = skips ? LINE_TAKEN : stage;
    return skips;
}

static bool stops_skipping(void) {
    skips_lines = false;
    return false;
}

#define PASS_ON_UNLESS(symbol, skips)                                                              \
    EXPORTED uint64_t blas_##symbol(ANY_PARAMETERS);                                               \
    HIDDEN_VERSION(symbol);                                                                        \
    uint64_t blas_##symbol(ANY_PARAMETERS) {                                                       \
        static Routine routine = {#symbol, .bindings = NULL};                                      \
        if (skips())                                                                               \
            return 0;                                                                              \
        void *next = binding_of(&routine, __builtin_return_address(0))->function;                  \
        return (__extension__(AnyFunction *) next)(SIX(WORD), EIGHT(REAL), stack);                 \
    }

PASS_ON_UNLESS(mkl_serv_snprintf_s, skips_text)
PASS_ON_UNLESS(mkl_serv_print_verbose_info, skips_printing)
PASS_ON_UNLESS(mkl_serv_verbose_output_file, stops_skipping)

#endif

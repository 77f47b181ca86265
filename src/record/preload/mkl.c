// Makes MKL's logging cheap. Formatting a line costs MKL more than a small product takes, so that
// is skipped for the calls that blas.c times. MKL still logs all of its other calls.
#include "record/preload/blas.h"

#include <time.h>

// MKL reads its clock before and after the work, and then only writes the line.
static PER_THREAD enum { NOT_TIMED, TIMED, COMPUTING, WRITING_LINE } stage;

// Once such a line has reached us, the banner is out, and the lines go to no file of the user's.
static _Atomic bool skips_lines;

void mkl_set_timed(bool is_timed) {
    stage = is_timed ? TIMED : NOT_TIMED;
}

bool mkl_line_is_needless(const char *text, size_t length) {
    bool is_needless = stage != NOT_TIMED && !is_header(text, length);
    if (is_needless)
        skips_lines = true;
    return is_needless;
}

// MKL's own version runs cpuid, which leaves a virtual machine for microseconds.
EXPORTED double mkl_serv_dsecnd(void);
double mkl_serv_dsecnd(void) {
    if (stage != NOT_TIMED)
        stage = stage == TIMED ? COMPUTING : WRITING_LINE;
    if (stage != NOT_TIMED && skips_lines)
        return 1; // after 0, MKL would not ask again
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

#define SKIP_FOR_TIMED_CALLS(symbol)                                                               \
    EXPORTED uint64_t blas_##symbol(ANY_PARAMETERS);                                               \
    HIDDEN_VERSION(symbol);                                                                        \
    uint64_t blas_##symbol(ANY_PARAMETERS) {                                                       \
        static Routine routine = {#symbol, .bindings = NULL};                                      \
        if (stage == WRITING_LINE && skips_lines)                                                  \
            return 0;                                                                              \
        void *next = binding_of(&routine, __builtin_return_address(0))->function;                  \
        return (__extension__(AnyFunction *) next)(SIX(WORD), EIGHT(REAL), stack);                 \
    }

SKIP_FOR_TIMED_CALLS(mkl_serv_snprintf_s)
SKIP_FOR_TIMED_CALLS(mkl_serv_print_verbose_info)

#endif

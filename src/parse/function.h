// What a sampled function is for. One table serves the recorder and the reports.
#pragma once

#include "base/regex.h"
#include "base/text.h"
#include "parse/op.h"

// The classes of ops come first.
typedef enum {
    WALL_MEMORY = CLASS_COUNT,
    WALL_KERNEL,
    WALL_THREADING,
    WALL_INTERPRETER,
    WALL_FRAMEWORK,
    WALL_LOGGING,
    WALL_WAITING,
    WALL_COMMUNICATION, // with other ranks
    WALL_DATA,          // loading it
    WALL_IDLE,          // between passes
    WALL_UNKNOWN,
    WALL_CLASS_COUNT,
} WallClass;

// How a sample relates to the function that it names.
typedef enum {
    MODE_RUN,
    MODE_UNDER,     // in code without a symbol, generated or stripped, that the function called
    MODE_CALL,      // in a system call that it made
    MODE_FAULT,     // in a page fault that it took
    MODE_KERNEL,    // in the kernel, for no known reason
    MODE_ASLEEP,    // the thread slept or was blocked, for no known reason
    MODE_PREEMPTED, // the thread was ready, and had no CPU
    MODE_READER,    // version 1: the same, so briefly that it was dnnlens reading a line
    MODE_BLOCKED,   // the function waited for another thread, on a condition or a semaphore
    MODE_GIL,
    MODE_LOADING, // in a data loader, working or waiting
    MODE_PYTHON,  // in the interpreter, for a library's Python function; the library is then its
                  // file
    MODE_OWN_PYTHON,
    MODE_MISSED, // on a CPU, in threads that ended before their first sample
} FunctionMode;

static inline bool mode_names_function(FunctionMode mode) {
    return mode == MODE_RUN || mode == MODE_UNDER || mode == MODE_CALL || mode == MODE_BLOCKED ||
           mode == MODE_PYTHON || mode == MODE_OWN_PYTHON;
}
static inline bool mode_is_off_cpu(FunctionMode mode) {
    return mode == MODE_ASLEEP || mode == MODE_PREEMPTED || mode == MODE_READER ||
           mode == MODE_BLOCKED || mode == MODE_GIL;
}

// The library is a file's base name. Either text can be empty.
typedef struct {
    FunctionMode mode;
    Slice library;
    Slice name;
} FunctionName;

typedef struct {
    uint8_t wall_class;  // WallClass or OpClass
    bool in_mkl_product; // whose line MKL_VERBOSE prints
    bool never_in_blas;  // no BLAS call can be running it
    const char *product; // "OpenBLAS", or NULL
} FunctionKind;

typedef struct Classifier Classifier;

Classifier *classifier_new(void);
void classifier_free(Classifier *classifier);
FunctionKind classifier_judge(Classifier *classifier, FunctionName function);

const char *wall_class_name(unsigned wall_class);

// For people, to whom a kernel is an op's code.
static inline const char *wall_class_title(unsigned wall_class) {
    return wall_class == WALL_KERNEL ? "OS" : wall_class_name(wall_class);
}

// Appends a name for people: "cpu_flash_attention", "page faults in copy_kernel".
void function_describe(FunctionName function, Text *text);

// Tells which Python function a thread was running, without any help from the program.
//
// The interpreter keeps the address of its next instruction in a register that callees preserve.
// From Python 3.11 on, that address lies within the function's code object, which has its name.
#pragma once

#include "base/interner.h"
#include "record/events.h"

typedef struct {
    uint64_t start; // of the object
    uint64_t end;
    int64_t read_at;
    const char *names; // NULL if it was gone by then
} PythonCode;

// The interpreter of one process. A zeroed Python has found none.
typedef struct {
    uint64_t code_type;    // its address
    uint64_t header_bytes; // of a code object; 0 for a version that we cannot read
    uint64_t version;
    ARRAY(PythonCode) known; // in order
} Python;

// Takes the addresses of PyCode_Type and Py_Version in the process.
void python_attach(Python *python, uint32_t process, uint64_t code_type, uint64_t version_address);

// The function of a sample in the interpreter's loop, or NULL. The result is a key of `names`: the
// function's name and its file's path, with a newline between them.
const char *python_find_function(Python *python, const PerfEvent *sample, Interner *names);

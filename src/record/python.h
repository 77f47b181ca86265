// Tells which Python function a thread was running, without any help from the program.
//
// The interpreter keeps the address of its next instruction in a register that callees preserve.
// From Python 3.11 on, that address lies within the function's code object, which has its name.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

typedef struct {
    uint64_t start; // of the object
    uint64_t end;
    uint64_t name;     // the address of that string, which tells the object from a later one
    uint32_t location; // the caller's to set; 0 while the code is new
} PythonCode;

// The interpreter of one process. A zeroed Python has found none.
typedef struct {
    uint64_t code_type;
    uint64_t header_bytes; // of a code object; 0 for a version that we cannot read
    uint64_t version;
    ARRAY(PythonCode) known; // in order
} Python;

// Takes the addresses of PyCode_Type and Py_Version in the process.
void python_attach(Python *python, uint32_t process, uint64_t code_type, uint64_t version);

// The code that one of these 64-bit words points into, or NULL.
PythonCode *python_find_code(Python *python, uint32_t process, Slice words);

bool python_read_names(const Python *python, uint32_t process, const PythonCode *code,
                       Text *function, Text *file);

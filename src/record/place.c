#include "record/place.h"

#include "record/memory.h"

typedef struct {
    uint8_t before[2];
    uint8_t at[8];
} Code;

static bool is_prefix(uint8_t byte) {
    return byte == 0x66 || byte == 0xf2 || byte == 0xf3 || (byte & 0xf0) == 0x40;
}

// String instructions and AMX's tile moves can be interrupted half-way, without any fault.
static bool works_in_steps(const Code *code) {
    const uint8_t *opcode = code->at;
    while (opcode < code->at + 3 && is_prefix(*opcode))
        opcode++;
    return (*opcode >= 0xa4 && *opcode <= 0xaf) || (*opcode == 0xc4 && opcode[3] == 0x4b);
}

// The kernel is entered and left with interrupts off, which is slow on CPUs that need guards
// against speculation. A tick that falls there arrives in the program, before its next instruction.
FunctionMode place_of_sample(uint32_t process, Registers registers, bool in_kernel) {
    // The syscall instruction leaves its return address in rcx.
    bool called = registers.cx == registers.ip;
    bool resumes = registers.flags & RESUME_FLAG;
    Code code;
    if (in_kernel)
        return called ? MODE_CALL : MODE_FAULT;
    if (!(called || resumes) ||
        !memory_read(process, registers.ip - sizeof code.before, &code, sizeof code))
        return MODE_RUN;
    if (called && memcmp(code.before, "\x0f\x05", sizeof code.before) == 0)
        return MODE_CALL;
    return resumes && !works_in_steps(&code) ? MODE_FAULT : MODE_RUN;
}

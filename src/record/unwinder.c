#include "record/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"

// The rest of a return address can be a signature.
enum { ADDRESS_BITS = 48 };

struct Unwinder {
    Elf *elf;
    Dwarf_CFI *frames;
};

// The tables are read and not mapped, so that a file that is rebuilt meanwhile cannot crash us.
Unwinder *unwinder_new(const char *path) {
    Unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return unwinder;
    elf_version(EV_CURRENT);
    unwinder->elf = elf_begin(descriptor, ELF_C_READ, NULL);
    gelf_getphdr(unwinder->elf, 0, &(GElf_Phdr){0});
    unwinder->frames = dwarf_getcfi_elf(unwinder->elf);
    elf_cntl(unwinder->elf, ELF_C_FDDONE);
    close(descriptor);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder) {
    if (!unwinder)
        return;
    dwarf_cfi_end(unwinder->frames);
    elf_end(unwinder->elf);
    free(unwinder);
}

uint64_t unwinder_address(const Unwinder *unwinder, uint64_t offset) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(unwinder->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    }
    return offset;
}

// A register that is not on the stack, or no longer, has kept its value.
static void restore(Dwarf_Frame *rules, int number, Slice frame, uint64_t *value) {
    Dwarf_Op room[3];
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, number, room, &steps, &count) != 0 || count != 2 ||
        steps[0].atom != DW_OP_call_frame_cfa || steps[1].atom != DW_OP_plus_uconst)
        return;
    uint64_t depth = -steps[1].number;
    if (depth >= sizeof *value && depth <= frame.length)
        memcpy(value, slice_end(frame) - depth, sizeof *value);
}

bool unwinder_step(const Unwinder *unwinder, uint64_t offset, PerfEvent *sample) {
    AUTO_FREE Dwarf_Frame *rules = NULL;
    Dwarf_Op *end = NULL;
    size_t count = 0;
    if (dwarf_cfi_addrframe(unwinder->frames, unwinder_address(unwinder, offset), &rules) != 0 ||
        dwarf_frame_cfa(rules, &end, &count) != 0 || count != 1 || end->atom != DW_OP_bregx ||
        end->number >= DWARF_REGISTERS)
        return false;
    uint64_t *registers = sample->registers;
    uint64_t size = registers[end->number] + end->number2 - registers[STACK_POINTER];
    int link = dwarf_frame_info(rules, NULL, NULL, NULL);
    if (size > sample->bytes.length || link < 0 || link >= DWARF_REGISTERS)
        return false;
    for (int number = 0; number < DWARF_REGISTERS; number++)
        restore(rules, number, slice_at_most(sample->bytes, size), &registers[number]);
    registers[STACK_POINTER] += size;
    sample->bytes = slice_after(sample->bytes, size);
    // The byte before a return address is part of the call, and so of the caller.
    sample->address = (registers[link] & ((UINT64_C(1) << ADDRESS_BITS) - 1)) - 1;
    registers[link] = 0;
    return true;
}

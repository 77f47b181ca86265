#include "record/python.h"

#include <errno.h>
#include <iconv.h>

#include "base/clock.h"
#include "record/memory.h"

enum { OLDEST_VERSION = 0x030b, NEWEST_VERSION = 0x030f, INSTRUCTION_BYTES = 2 };
enum {
    WORD = sizeof(uint64_t),
    PAGE = 4096,
    LONGEST_NAME = 1024,
    MOST_INSTRUCTIONS = 1 << 20,
    LOWEST_HEAP_ADDRESS = 1 << 20
};

// How far back an object's start is looked for. Few instructions are at a multiple of 8, and nearly
// all other pointers are.
enum { PAGES_BEFORE_INSTRUCTION = 32, PAGES_BEFORE_POINTER = 2 };

// The beginnings of CPython's objects, which are the same in all those versions.
typedef struct {
    uint64_t references, type, size, name, header_bytes, item_bytes;
} TypeObject;

typedef struct {
    uint64_t references, type, instructions, others[11], file, name, qualified_name;
} CodeObject;

typedef struct {
    uint64_t references, type, length, hash;
    unsigned interned : 2, character_bytes : 3, is_compact : 1, is_ascii : 1;
} StringObject;

void python_attach(Python *python, uint32_t process, uint64_t code_type, uint64_t version_address) {
    TypeObject type;
    uint64_t version;
    if (!memory_read(process, code_type, &type, sizeof type) ||
        !memory_read(process, version_address, &version, sizeof version))
        return;
    python->code_type = code_type;
    python->version = version >> 16;
    // Without the GIL, objects begin differently.
    if (python->version >= OLDEST_VERSION && python->version <= NEWEST_VERSION &&
        type.item_bytes == INSTRUCTION_BYTES)
        python->header_bytes = type.header_bytes;
}

// Python holds a string in as few bytes for each character as its widest needs. The characters
// follow a header, which is longer in 3.11 and for a string that is not ASCII.
static bool read_string(const Python *python, uint32_t process, uint64_t address, Text *text) {
    static const size_t header_bytes[2][2] = {{56, 40}, {72, 48}};
    StringObject string;
    char characters[LONGEST_NAME * sizeof(wchar_t)];
    if (!memory_read(process, address, &string, sizeof string) || !string.is_compact ||
        string.length > LONGEST_NAME || string.character_bytes > sizeof(wchar_t) ||
        !memory_read(process,
                     address + header_bytes[python->version == OLDEST_VERSION][string.is_ascii],
                     characters, string.length * string.character_bytes))
        return false;
    if (string.is_ascii) {
        text_append(text, (Slice){characters, string.length});
        return true;
    }
    wchar_t wide[LONGEST_NAME] = {0};
    for (size_t i = 0; i < string.length; i++)
        memcpy(&wide[i], characters + i * string.character_bytes, string.character_bytes);
    char utf8[sizeof wide];
    char *end = utf8;
    iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
    iconv(converter, &(char *){(char *)wide}, &(size_t){string.length * sizeof *wide}, &end,
          &(size_t){sizeof utf8});
    iconv_close(converter);
    text_append(text, slice_between(utf8, end));
    return true;
}

// It has no names unless a live code object is there. errno is ESRCH only if the process has ended.
static PythonCode read_code(const Python *python, uint32_t process, uint64_t start,
                            Interner *names) {
    PythonCode code = {start, start, clock_wall_ns(), NULL};
    CodeObject object;
    AutoText text = {0};
    errno = 0;
    // A freed object counts no references, or holds a link of the allocator's in their place.
    if (!memory_read(process, start, &object, sizeof object) || object.type != python->code_type ||
        !object.references || object.references > UINT32_MAX ||
        object.instructions > MOST_INSTRUCTIONS ||
        !read_string(python, process, object.qualified_name, &text))
        return code;
    text_add(&text, "\n");
    code.end += python->header_bytes + object.instructions * INSTRUCTION_BYTES;
    if (read_string(python, process, object.file, &text))
        code.names = interner_key(names, interner_add(names, text_slice(&text)));
    return code;
}

static bool has_instruction(const Python *python, const PythonCode *code, uint64_t address) {
    return address >= code->start + python->header_bytes && address < code->end;
}

// The first known code that starts after the address.
static size_t search(const Python *python, uint64_t address) {
    size_t low = 0;
    for (size_t high = python->known.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (python->known.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Memory is read some time after a sample, so one reading vouches for all samples before it. Where
// code has been freed since the last reading, the samples in between could be of the old code or of
// new code in its place, and get no name.
static PythonCode *find_known(Python *python, const PerfEvent *sample, uint64_t address,
                              Interner *names) {
    size_t after = search(python, address);
    PythonCode *known = after ? &python->known.items[after - 1] : NULL;
    if (!known || !has_instruction(python, known, address) ||
        (!known->names && sample->time > known->read_at))
        return NULL;
    if (sample->time > known->read_at) {
        PythonCode now = read_code(python, sample->process, known->start, names);
        if (errno != ESRCH && (now.names != known->names || now.end != known->end))
            known->names = NULL;
        known->read_at = now.read_at;
    }
    return known;
}

static PythonCode *remember(Python *python, PythonCode code) {
    size_t first = search(python, code.start - 1);
    size_t end = search(python, code.end - 1);
    size_t later = python->known.count - end;
    ARRAY_EXTEND(python->known, python->known.count + 1);
    memmove(python->known.items + first + 1, python->known.items + end, later * sizeof code);
    python->known.count = first + 1 + later;
    python->known.items[first] = code;
    return &python->known.items[first];
}

static PythonCode *find_new(Python *python, const PerfEvent *sample, uint64_t address,
                            Interner *names) {
    uint64_t words[PAGE / WORD];
    uint64_t end = address / WORD * WORD - WORD;
    for (int pages = address % WORD ? PAGES_BEFORE_INSTRUCTION : PAGES_BEFORE_POINTER; pages--;) {
        uint64_t page = (end - 1) / PAGE * PAGE;
        if (!memory_read(sample->process, page, words, end - page))
            return NULL;
        for (; end > page; end -= WORD) {
            if (words[(end - page) / WORD - 1] != python->code_type)
                continue;
            PythonCode code = read_code(python, sample->process, end - 2 * (uint64_t)WORD, names);
            if (code.names)
                return has_instruction(python, &code, address) ? remember(python, code) : NULL;
        }
    }
    return NULL;
}

typedef PythonCode *Finder(Python *python, const PerfEvent *sample, uint64_t address,
                           Interner *names);

static PythonCode *find_first(Python *python, const PerfEvent *sample, Interner *names,
                              Finder *find) {
    PythonCode *code = NULL;
    for (size_t number = 0; !code && number < DWARF_REGISTERS; number++) {
        uint64_t word = sample->registers[number];
        if (number != STACK_POINTER && word % INSTRUCTION_BYTES == 0 && word >= LOWEST_HEAP_ADDRESS)
            code = find(python, sample, word, names);
    }
    return code;
}

const char *python_find_function(Python *python, const PerfEvent *sample, Interner *names) {
    if (!python->header_bytes)
        return NULL;
    PythonCode *code = find_first(python, sample, names, find_known);
    code = code ? code : find_first(python, sample, names, find_new);
    return code ? code->names : NULL;
}

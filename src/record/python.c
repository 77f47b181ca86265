#include "record/python.h"

#include <errno.h>
#include <iconv.h>

#include "record/memory.h"

enum { OLDEST_VERSION = 0x030b, NEWEST_VERSION = 0x030f, INSTRUCTION_BYTES = 2 };
enum { WORD = sizeof(uint64_t), PAGE = 4096, LONGEST_NAME = 1024, MOST_INSTRUCTIONS = 1 << 20 };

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

void python_attach(Python *python, uint32_t process, uint64_t code_type, uint64_t version) {
    TypeObject type;
    if (!memory_read(process, code_type, &type, sizeof type) ||
        !memory_read(process, version, &version, sizeof version))
        return;
    python->code_type = code_type;
    python->version = version >> 16;
    // Without the GIL, objects begin differently.
    if (python->version >= OLDEST_VERSION && python->version <= NEWEST_VERSION &&
        type.item_bytes == INSTRUCTION_BYTES)
        python->header_bytes = type.header_bytes;
}

// Leaves errno at ESRCH only if the process has ended.
static bool read_code(const Python *python, uint32_t process, uint64_t start, PythonCode *code) {
    CodeObject object;
    errno = 0;
    if (!memory_read(process, start, &object, sizeof object))
        return false;
    *code =
        (PythonCode){start, start + python->header_bytes + object.instructions * INSTRUCTION_BYTES,
                     object.qualified_name, 0};
    // A freed object counts no references, or holds a link of the allocator's in their place.
    return object.type == python->code_type && object.references &&
           object.references <= UINT32_MAX && object.instructions <= MOST_INSTRUCTIONS;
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

// Code can be freed, and its memory reused.
static PythonCode *find_known(Python *python, uint32_t process, uint64_t address) {
    size_t after = search(python, address);
    PythonCode *known = after ? &python->known.items[after - 1] : NULL;
    if (!known || !has_instruction(python, known, address))
        return NULL;
    PythonCode now;
    if (read_code(python, process, known->start, &now)
            ? now.end == known->end && now.name == known->name
            : errno == ESRCH)
        return known;
    memmove(known, known + 1, (python->known.count-- - after) * sizeof *known);
    return NULL;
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

static PythonCode *find_new(Python *python, uint32_t process, uint64_t address) {
    uint64_t words[PAGE / WORD];
    uint64_t end = address / WORD * WORD - WORD;
    for (int pages = address % WORD ? PAGES_BEFORE_INSTRUCTION : PAGES_BEFORE_POINTER; pages--;) {
        uint64_t page = (end - 1) / PAGE * PAGE;
        if (!memory_read(process, page, words, end - page))
            return NULL;
        for (PythonCode code; end > page; end -= WORD) {
            if (words[(end - page) / WORD - 1] == python->code_type &&
                read_code(python, process, end - 2 * (uint64_t)WORD, &code))
                return has_instruction(python, &code, address) ? remember(python, code) : NULL;
        }
    }
    return NULL;
}

typedef PythonCode *Finder(Python *python, uint32_t process, uint64_t address);

static PythonCode *find_first(Python *python, uint32_t process, Slice words, Finder *find) {
    PythonCode *code = NULL;
    for (uint64_t word; !code && words.length >= WORD; words = slice_after(words, WORD)) {
        memcpy(&word, words.data, WORD);
        if (word % INSTRUCTION_BYTES == 0 && word >> 20 && !(word >> 48))
            code = find(python, process, word);
    }
    return code;
}

PythonCode *python_find_code(Python *python, uint32_t process, Slice words) {
    if (!python->header_bytes)
        return NULL;
    PythonCode *code = find_first(python, process, words, find_known);
    return code ? code : find_first(python, process, words, find_new);
}

// Python holds a string in as few bytes for each character as its widest needs.
static bool read_string(const Python *python, uint32_t process, uint64_t address, Text *text) {
    StringObject string;
    if (!memory_read(process, address, &string, sizeof string) || !string.is_compact ||
        string.length > LONGEST_NAME || string.character_bytes > sizeof(wchar_t))
        return false;
    bool is_oldest = python->version == OLDEST_VERSION;
    size_t header = string.is_ascii ? (is_oldest ? 48 : 40) : (is_oldest ? 72 : 56);
    char narrow[LONGEST_NAME * sizeof(wchar_t)];
    if (!memory_read(process, address + header, narrow, string.length * string.character_bytes))
        return false;
    wchar_t wide[LONGEST_NAME] = {0};
    for (size_t i = 0; i < string.length; i++)
        memcpy(&wide[i], narrow + i * string.character_bytes, string.character_bytes);
    iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
    char *out = narrow;
    iconv(converter, &(char *){(char *)wide}, &(size_t){string.length * sizeof *wide}, &out,
          &(size_t){sizeof narrow});
    iconv_close(converter);
    text_append(text, slice_between(narrow, out));
    return out > narrow;
}

bool python_read_names(const Python *python, uint32_t process, const PythonCode *code,
                       Text *function, Text *file) {
    CodeObject object;
    return memory_read(process, code->start, &object, sizeof object) &&
           read_string(python, process, object.qualified_name, function) &&
           read_string(python, process, object.file, file);
}

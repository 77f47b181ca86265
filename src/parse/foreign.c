#include "parse/foreign.h"

#include "base/alloc.h"

#define LITERAL(text)                                                                              \
    { (text), sizeof(text) - 1 }

static const struct {
    Foreign kind;
    enum { ANYWHERE, LINE_START, FILE_START } place;
    Slice sign;
} SIGNS[] = {
    {FOREIGN_OPENVINO, ANYWHERE, LITERAL("ov_cpu_verbose,")},
    {FOREIGN_BENCHDNN, LINE_START, LITERAL("perf,cpu,")},
    {FOREIGN_BENCHDNN, LINE_START, LITERAL("perf,gpu,")},
    {FOREIGN_BENCHDNN, LINE_START, LITERAL("total perf: ")},
    {FOREIGN_UTF16, ANYWHERE, LITERAL("_\0v\0e\0r\0b\0o\0s\0e")},
    {FOREIGN_UTF16, ANYWHERE, LITERAL("_\0V\0E\0R\0B\0O\0S\0E")},
    {FOREIGN_SHEET, ANYWHERE, LITERAL("_verbose;")},
    {FOREIGN_SHEET, ANYWHERE, LITERAL("_verbose\t")},
    {FOREIGN_ZIP, FILE_START, LITERAL("PK\3\4")},
    {FOREIGN_7Z, FILE_START, LITERAL("7z\xbc\xaf")},
    {FOREIGN_RAR, FILE_START, LITERAL("Rar!\x1a")},
    {FOREIGN_LZ4, FILE_START, LITERAL("\4\"M\x18")},
    {FOREIGN_PICTURE, FILE_START, LITERAL("%PDF-")},
    {FOREIGN_PICTURE, FILE_START, LITERAL("\x89PNG")},
};

static const char *const ADVICE[FOREIGN_COUNT] = {
    [FOREIGN_OPENVINO] = "this is OpenVINO's own log. For all its nodes, use benchmark_app -pc",
    [FOREIGN_BENCHDNN] = "this is benchdnn's report, which has a line per case and none per call",
    [FOREIGN_UTF16] = ("this is UTF-16 without a mark at the file's start. Convert that part with "
                       "iconv -f UTF-16LE -t UTF-8"),
    [FOREIGN_SHEET] =
        "the commas have become tabs or semicolons, as in a spreadsheet. Use the original log",
    [FOREIGN_ZIP] =
        "this is a zip file, or an office document. Pipe the log out of it with unzip -p",
    [FOREIGN_7Z] = "this is a 7-Zip archive. Unpack it first",
    [FOREIGN_RAR] = "this is a RAR archive. Unpack it first",
    [FOREIGN_LZ4] = "this is compressed with lz4. Pipe it through lz4 -dc",
    [FOREIGN_PICTURE] = "this is a PDF file or a picture. Use the original log",
};

Foreign foreign_of(Slice text, uint64_t line) {
    // This sees every line's prefix, and few have the underscore that a sign within a line has.
    bool may_hold_one = memchr(text.data, '_', text.length);
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        Slice sign = SIGNS[i].sign;
        if (SIGNS[i].place == ANYWHERE
                ? may_hold_one && memmem(text.data, text.length, sign.data, sign.length)
                : (SIGNS[i].place == LINE_START || line == 1) && text.length >= sign.length &&
                      !memcmp(text.data, sign.data, sign.length))
            return SIGNS[i].kind;
    }
    return FOREIGN_COUNT;
}

const char *foreign_advice(Foreign kind) {
    return ADVICE[kind];
}

// Takes the libraries' lines on their way to standard output. The program's own lines go on, and
// dnnlens gets a copy, which tells where its markers and spans belong among the calls.
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/preload/preload.h"

enum { USUAL_LINE = 1024, LONGEST_OWN_LINE = 500, LONGEST_OWN_WRITE = 4096 };

// The libraries' markers in the table of parse/dialect.c, with their separators.
static const char *const MARKERS[] = {"onednn_verbose,", "MKL_VERBOSE ",    "dnnl_verbose,",
                                      "mkldnn_verbose,", "zendnn_verbose,", "onednn_graph_verbose,",
                                      "[PROF:",          "[PERF:",          "[PROF   "};

// A library asks for its variable before it prints. So grep or awk can still print an old log.
static _Atomic bool has_library;

typedef struct {
    size_t length; // above LONGEST_OWN_LINE when it is not to be copied
    char text[LONGEST_OWN_LINE + 1];
} OwnLine;

static PER_THREAD OwnLine own_lines[2]; // on standard output, and on standard error
static PER_THREAD enum { AFTER_OWN_TEXT, IN_LIBRARY_LINE, AFTER_LIBRARY_LINE } place;

EXPORTED char *wrap_getenv(const char *name) __asm__("getenv");
char *wrap_getenv(const char *name) {
    if (!has_library && (strstr(name, "DNN") || strstr(name, "MKL")))
        has_library = strstr(name, "_VERBOSE") || strstr(name, "ZENDNN") == name;
    return secure_getenv(name);
}

static bool is_library_text(const FILE *stream, const char *text, size_t length) {
    if (stream != stdout || !has_library || !length || !sender_takes_lines())
        return false;
    for (size_t i = 0; place != IN_LIBRARY_LINE && i < sizeof MARKERS / sizeof *MARKERS; i++) {
        if (length >= strlen(MARKERS[i]) && memcmp(text, MARKERS[i], strlen(MARKERS[i])) == 0)
            return true;
    }
    return place == IN_LIBRARY_LINE;
}

// What the program writes to its own files and pipes is not copied.
static void send_own_line(int descriptor, const OwnLine *line) {
    Channel *channel = sender_channel();
    int kept = errno;
    struct stat status;
    bool is_open = fstat(descriptor, &status) == 0;
    errno = kept;
    for (const OutputFile *file = channel->outputs; is_open && file < channel->outputs + 2;
         file++) {
        if (file->device != status.st_dev || file->inode != status.st_ino)
            continue;
        send_remark(file->is_relayed ? ENTRY_ECHOED : ENTRY_PRINTED, line->text, line->length);
        break;
    }
}

// A null `text` stands for bytes that are not looked at.
static void copy_own_text(int descriptor, const char *text, size_t length) {
    if ((descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) || !length ||
        !sender_channel())
        return;
    OwnLine *line = &own_lines[descriptor == STDERR_FILENO];
    if (!text || length > LONGEST_OWN_WRITE) {
        line->length = text && text[length - 1] == '\n' ? 0 : LONGEST_OWN_LINE + 1;
        return;
    }
    for (const char *at = text; at < text + length; at++) {
        if (*at != '\n' && line->length <= LONGEST_OWN_LINE)
            line->text[line->length++] = *at;
        if (*at == '\n' && line->length && line->length <= LONGEST_OWN_LINE)
            send_own_line(descriptor, line);
        line->length = *at == '\n' ? 0 : line->length;
    }
}

static int descriptor_of(const FILE *stream) {
    return stream == stdout ? STDOUT_FILENO : stream == stderr ? STDERR_FILENO : -1;
}

// Returns whether the text was a library's, and so must not be printed.
static bool take(const FILE *stream, const char *text, size_t length) {
    bool taken = is_library_text(stream, text, length);
    if (!taken)
        copy_own_text(descriptor_of(stream), text, length);
    else if (!mkl_take_line(text, length))
        send_logged(ENTRY_LOG, text, length);
    if (stream == stdout && length)
        place = !taken                     ? AFTER_OWN_TEXT
                : text[length - 1] == '\n' ? AFTER_LIBRARY_LINE
                                           : IN_LIBRARY_LINE;
    return taken;
}

// The same for a format. Returns the length of what was taken, or -1.
__attribute__((format(printf, 2, 0))) static int
take_formatted(const FILE *stream, const char *format, va_list arguments) {
    if (descriptor_of(stream) < 0 || !format || !sender_takes_lines())
        return -1;
    int kept = errno;
    char usual[USUAL_LINE];
    char *text = usual;
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(usual, sizeof usual, format, copy);
    va_end(copy);
    if (length >= USUAL_LINE && is_library_text(stream, usual, USUAL_LINE - 1)) {
        va_copy(copy, arguments);
        length = vasprintf(&text, format, copy);
        va_end(copy);
    } else if (length >= USUAL_LINE) {
        bool ends_line = format[strlen(format) - 1] == '\n';
        copy_own_text(descriptor_of(stream), NULL, 1);
        copy_own_text(descriptor_of(stream), "\n", ends_line);
        length = -1;
    }
    bool taken = length > 0 && take(stream, text, (size_t)length);
    if (text != usual && length >= 0)
        free(text);
    errno = kept;
    return taken ? length : -1;
}

__attribute__((format(printf, 2, 0))) int wrap_vfprintf(FILE *stream, const char *format,
                                                        va_list arguments) __asm__("vfprintf");
WRAPPER(int, vfprintf, FILE *stream, const char *format, va_list arguments) {
    int taken = take_formatted(stream, format, arguments);
    return taken >= 0 ? taken : next_vfprintf()(stream, format, arguments);
}

__attribute__((format(printf, 3, 0))) int
wrap_vfprintf_chk(FILE *stream, int level, const char *format,
                  va_list arguments) __asm__("__vfprintf_chk");
WRAPPER_OF("__vfprintf_chk", int, vfprintf_chk, FILE *stream, int level, const char *format,
           va_list arguments) {
    int taken = take_formatted(stream, format, arguments);
    return taken >= 0 ? taken : next_vfprintf_chk()(stream, level, format, arguments);
}

// The others of the family are these two with a stream or a list of arguments filled in.
#define PRINTF_LIKE(symbol, name, at, call, ...)                                                   \
    EXPORTED __attribute__((format(printf, at, (at) + 1))) int name(__VA_ARGS__,                   \
                                                                    ...) __asm__(symbol);          \
    int name(__VA_ARGS__, ...) {                                                                   \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int length = call;                                                                         \
        va_end(arguments);                                                                         \
        return length;                                                                             \
    }
#define VPRINTF_LIKE(symbol, name, at, call, ...)                                                  \
    EXPORTED __attribute__((format(printf, at, 0))) int name(__VA_ARGS__,                          \
                                                             va_list arguments) __asm__(symbol);   \
    int name(__VA_ARGS__, va_list arguments) {                                                     \
        return call;                                                                               \
    }

PRINTF_LIKE("printf", wrap_printf, 1, wrap_vfprintf(stdout, format, arguments), const char *format)
PRINTF_LIKE("fprintf", wrap_fprintf, 2, wrap_vfprintf(stream, format, arguments), FILE *stream,
            const char *format)
PRINTF_LIKE("__printf_chk", wrap_printf_chk, 2, wrap_vfprintf_chk(stdout, level, format, arguments),
            int level, const char *format)
PRINTF_LIKE("__fprintf_chk", wrap_fprintf_chk, 3,
            wrap_vfprintf_chk(stream, level, format, arguments), FILE *stream, int level,
            const char *format)
VPRINTF_LIKE("vprintf", wrap_vprintf, 1, wrap_vfprintf(stdout, format, arguments),
             const char *format)
VPRINTF_LIKE("__vprintf_chk", wrap_vprintf_chk, 2,
             wrap_vfprintf_chk(stdout, level, format, arguments), int level, const char *format)

WRAPPER(int, puts, const char *text) {
    bool taken = take(stdout, text, strlen(text));
    return (take(stdout, "\n", 1) && (taken || !*text)) ? 1 : next_puts()(text);
}

WRAPPER(int, fputs, const char *text, FILE *stream) {
    return descriptor_of(stream) >= 0 && take(stream, text, strlen(text))
               ? 1
               : next_fputs()(text, stream);
}

WRAPPER(size_t, fwrite, const void *items, size_t size, size_t count, FILE *stream) {
    return take(stream, items, size * count) ? count : next_fwrite()(items, size, count, stream);
}

WRAPPER(int, fputc, int byte, FILE *stream) {
    return take(stream, &(char){(char)byte}, 1) ? (unsigned char)byte : next_fputc()(byte, stream);
}

WRAPPER(int, putc, int byte, FILE *stream) {
    return take(stream, &(char){(char)byte}, 1) ? (unsigned char)byte : next_putc()(byte, stream);
}

WRAPPER(int, putchar, int byte) {
    return take(stdout, &(char){(char)byte}, 1) ? (unsigned char)byte : next_putchar()(byte);
}

// oneDNN flushes standard output after each line and MKL all streams, which would send the
// program's buffered output early.
WRAPPER(int, fflush, FILE *stream) {
    bool is_librarys = (stream == stdout || !stream) && place == AFTER_LIBRARY_LINE;
    place = is_librarys ? AFTER_OWN_TEXT : place;
    return is_librarys ? 0 : next_fflush()(stream);
}

WRAPPER(ssize_t, write, int descriptor, const void *bytes, size_t size) {
    copy_own_text(descriptor, bytes, size);
    return next_write()(descriptor, bytes, size);
}

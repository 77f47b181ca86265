#include "input/document.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "input/reader.h"

enum { MAX_DOCUMENT = 1024 * 1024 };

static bool collect(void *context, Slice bytes) {
    Text *text = context;
    text_append(text, bytes);
    return text->length <= MAX_DOCUMENT;
}

static bool read_text(Document *document, const char *path, Error *error) {
    *document = (Document){.name = path};
    Reader reader = {.descriptor = open(path, O_RDONLY | O_CLOEXEC),
                     .name = path,
                     .context = &document->text,
                     .consume = collect};
    if (reader.descriptor < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    ReadResult result = reader_run(&reader, error);
    close(reader.descriptor);
    if (result == READ_STOPPED)
        return FAIL(error, "%s is larger than 1 MiB, so it is not a settings file", path);
    return result == READ_COMPLETE;
}

bool document_load(Document *document, const char *path, Error *error) {
    return read_text(document, path, error) && document_parse(document, error);
}

// Each becomes an empty list of the same length, so that errors keep their columns.
static void blank_out_non_numbers(Text *text) {
    static const char *const words[] = {"-Infinity", "Infinity", "NaN"};
    bool quoted = false;
    for (size_t at = 0; at < text->length; at += quoted && text->data[at] == '\\' ? 2 : 1) {
        quoted ^= text->data[at] == '"';
        for (size_t i = 0; !quoted && i < COUNT_OF(words); i++) {
            if (string_starts(text->data + at, words[i])) {
                memset(text->data + at, ' ', strlen(words[i]));
                text->data[at] = '[';
                text->data[at + 1] = ']';
            }
        }
    }
}

bool document_load_python(Document *document, const char *path, Error *error) {
    bool good = read_text(document, path, error);
    blank_out_non_numbers(&document->text);
    return good && document_parse(document, error);
}

bool document_parse(Document *document, Error *error) {
    Slice text = text_slice(&document->text);
    slice_skip(&text, "\xef\xbb\xbf");
    json_error_t problem;
    document->root = json_loadb(text.data, text.length,
                                JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (!document->root)
        return FAIL(error, "%s:%d:%d: not valid JSON: %s", document->name, problem.line,
                    problem.column, problem.text);
    return json_is_object(document->root) ||
           FAIL(error, "%s:1: expected a JSON object", document->name);
}

bool document_check_version(const Document *document, int newest, const char *what, Error *error) {
    double version = json_number_value(json_object_get(document->root, "format_version"));
    if (version < 1)
        return FAIL(error, "%s:1: not a %s of dnnlens: it has no \"format_version\" number",
                    document->name, what);
    return version <= newest || FAIL(error,
                                     "%s:%lu: this %s has \"format_version\" %g, and this dnnlens "
                                     "reads up to %d. Upgrade dnnlens",
                                     document->name, document_line_of(document, "format_version"),
                                     what, version, newest);
}

unsigned long document_line_of(const Document *document, const char *field) {
    AutoText quoted = {0};
    text_printf(&quoted, "\"%s\"", field);
    const char *found = slice_find(text_slice(&document->text), text_string(&quoted));
    unsigned long line = 1;
    for (const char *at = document->text.data; found && at < found; at++)
        line += *at == '\n';
    return line;
}

void document_free(Document *document) {
    json_decref(document->root);
    text_free(&document->text);
}

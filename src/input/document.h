// A JSON file that a user gives us: a machine file, a model's config or a saved report.
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *name;
    Text text;
    json_t *root; // an object
} Document;

// Reads up to 1 MiB, decompressed and decoded as logs are. Free the document even on failure.
bool document_load(Document *document, const char *path, Error *error);

// The same for a file as Python writes it, where Infinity and NaN are values. They are not numbers
// here.
bool document_load_python(Document *document, const char *path, Error *error);

// Parses the text that the document already holds.
bool document_parse(Document *document, Error *error);

// Refuses a document without a format version, or with one above `newest`.
bool document_check_version(const Document *document, int newest, const char *what, Error *error);

// The line on which a field first appears, or 1.
unsigned long document_line_of(const Document *document, const char *field);

void document_free(Document *document);

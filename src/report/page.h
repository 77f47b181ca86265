// Where a report goes, and its prose. The same calls give plain text or Markdown; CSV has no prose.
#pragma once

#include <stdio.h>

#include "base/text.h"

typedef enum { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN, FORMAT_HTML } Format;
#define FORMAT_NAMES "table json csv markdown html"

typedef enum { INK_PLAIN, INK_BOLD, INK_NOTE, INK_WARNING, INK_ERROR } Ink;

typedef struct {
    FILE *out;
    Format format;
    size_t width; // of the terminal, or 0
    bool colour;
    bool unicode;
    bool started; // something has been written
    bool gap_due;
} Page;

static inline bool page_is_for_people(const Page *page) {
    return page->format == FORMAT_TABLE || page->format == FORMAT_MARKDOWN;
}

// Leaves a blank line before whatever comes next.
void page_gap(Page *page);

// Call before writing to `out` directly.
void page_begin_block(Page *page);

// A wrapped paragraph.
__attribute__((format(printf, 2, 3))) void page_text(Page *page, const char *format, ...);

// The same after `lead`, such as "- ", under which its further lines are indented.
void page_item(Page *page, const char *lead, Slice text);

// A paragraph for each line of the text, which is then freed.
void page_lines(Page *page, Text *text);

// Prints what `describe` appends to the Text that it takes last.
#define PAGE_DESCRIBE(page, describe, ...)                                                         \
    do {                                                                                           \
        Text described = {0};                                                                      \
        describe(__VA_ARGS__, &described);                                                         \
        page_lines(page, &described);                                                              \
    } while (0)

// A line to be copied, never wrapped.
void page_command(Page *page, Slice command);

// `tag` stands out, and `text` follows it.
void page_heading(Page *page, Ink ink, const char *tag, const char *text);

// Writes text so that Markdown shows it as it is.
void markdown_write(FILE *out, Slice text);

// Terminal cells that printable UTF-8 takes, counting each character as one.
size_t text_width(Slice text);

#include "report/page.h"

enum { PROSE_WIDTH = 100 };

size_t text_width(Slice text) {
    size_t width = 0;
    for (size_t i = 0; i < text.length; i++)
        width += (text.data[i] & 0xc0) != 0x80;
    return width;
}

void markdown_write(FILE *out, Slice text) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        bool in_word = i > 0 && i + 1 < text.length && is_alphanumeric(text.data[i - 1]) &&
                       is_alphanumeric(text.data[i + 1]);
        bool starts_link = (c == ':' && slice_starts(slice_after(text, i), "://")) ||
                           (c == '.' && slice_ends((Slice){text.data, i}, "www"));
        bool arrow = c == '>' && i > 0 && text.data[i - 1] == '-';
        if ((strchr("\\`*[]<>|&~#$", c) && !arrow) || (c == '_' && !in_word) || starts_link)
            fputc('\\', out);
        fputc(c, out);
        // Trackers turn "@name" into a mention whatever escapes it.
        if (c == '@')
            fputs("&#8203;", out);
    }
}

void page_gap(Page *page) {
    page->gap_due = page->started;
}

void page_begin_block(Page *page) {
    if (page->gap_due)
        fputc('\n', page->out);
    page->gap_due = false;
    page->started = true;
}

// `column` is where the line stands.
static void write_wrapped(const Page *page, Slice text, size_t column, size_t indent) {
    size_t limit = page->width && page->width < PROSE_WIDTH ? page->width : PROSE_WIDTH;
    for (bool first = true; text.length; first = false) {
        Slice word = slice_take(&text, ' ');
        if (!first && column + 1 + text_width(word) > limit) {
            fprintf(page->out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (!first) {
            fputc(' ', page->out);
            column++;
        }
        fwrite(word.data, 1, word.length, page->out);
        column += text_width(word);
    }
    fputc('\n', page->out);
}

void page_item(Page *page, const char *lead, Slice text) {
    if (page->format == FORMAT_CSV)
        return;
    bool bullet = strchr(lead, '-');
    if (page->format == FORMAT_MARKDOWN && !bullet)
        page_gap(page);
    page_begin_block(page);
    if (page->format == FORMAT_MARKDOWN) {
        fputs(bullet ? "- " : "", page->out);
        markdown_write(page->out, text);
        fputc('\n', page->out);
        page->gap_due = !bullet;
    } else {
        fputs(lead, page->out);
        write_wrapped(page, text, strlen(lead), strlen(lead));
    }
}

void page_text(Page *page, const char *format, ...) {
    AutoText text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    page_item(page, "", text_slice(&text));
}

void page_lines(Page *page, Text *text) {
    for (Slice lines = text_slice(text); lines.length;)
        page_item(page, "", slice_take(&lines, '\n'));
    text_free(text);
}

void page_command(Page *page, Slice command) {
    if (page->format == FORMAT_CSV)
        return;
    page_begin_block(page);
    fprintf(page->out, "    %.*s\n", SLICE_ARGS(command));
}

void page_heading(Page *page, Ink ink, const char *tag, const char *text) {
    static const char *const codes[] = {"0", "1", "1;36", "1;33", "1;31"};
    if (page->format == FORMAT_CSV)
        return;
    page_gap(page);
    page_begin_block(page);
    if (page->format == FORMAT_MARKDOWN) {
        fputs("**", page->out);
        markdown_write(page->out, slice_of(tag));
        fputs(*text ? "**: " : "**", page->out);
        markdown_write(page->out, slice_of(text));
        fputc('\n', page->out);
        page_gap(page);
        return;
    }
    if (page->colour)
        fprintf(page->out, "\x1b[%sm%s\x1b[0m", codes[ink], tag);
    else
        fputs(tag, page->out);
    fputs(*text ? "  " : "", page->out);
    write_wrapped(page, slice_of(text), text_width(slice_of(tag)) + 2, 2);
}

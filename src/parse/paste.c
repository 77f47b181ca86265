#include "parse/paste.h"

// The length of the mark that starts `text`, or 0.
static size_t mark_length(Slice text) {
    if (slice_starts(text, "**"))
        return 2;
    if (!slice_starts(text, "\x1b["))
        return 0;
    size_t length = 2;
    while (length < text.length && (is_digit(text.data[length]) || text.data[length] == ';'))
        length++;
    return length < text.length && (text.data[length] == 'm' || text.data[length] == 'K')
               ? length + 1
               : 0;
}

Slice paste_strip_marks(Slice record, Text *scratch) {
    if (!memchr(record.data, '\x1b', record.length) && !memchr(record.data, '*', record.length))
        return record;
    const char *kept = record.data;
    while (record.length) {
        size_t length = mark_length(record);
        if (length) {
            text_append(scratch, slice_between(kept, record.data));
            kept = record.data + length;
        }
        record = slice_after(record, length ? length : 1);
    }
    text_append(scratch, slice_between(kept, record.data));
    return text_slice(scratch);
}

Slice paste_line_content(Slice line) {
    return slice_trim(line, " \t\r>\\`");
}

// Words that a blank always comes before when they follow a letter or a digit.
static const char ITEMS[] =
    "attr- alpha: beta: axis: direction: activation: flags: group: eps: p:0 src_ src: wei_ wei: "
    "bia_ bia: dst_ dst: diff_ diff: stats scale_ scale: shift ws_ ws: fwei: fbia: fdst: fdiff: "
    "fws: out: CNR:";

void paste_rejoin(Text *record, Slice line) {
    Slice kept = slice_trim(text_slice(record), " \t\r\\");
    bool blank = kept.length < record->length && slice_end(kept)[0] == ' ';
    text_truncate(record, (size_t)(slice_end(kept) - text_string(record)));
    Slice more = paste_line_content(line);
    // One leading blank is the record's own. More are an indent.
    blank = blank || (slice_starts(line, " ") && more.data == line.data + 1);
    // In 0.x names such as "fdst:" have a letter before the word.
    bool inside_name = slice_ends(kept, " f") || slice_ends(kept, ",f");
    if (blank || (kept.length && is_alphanumeric(slice_end(kept)[-1]) && !inside_name &&
                  slice_starts_one_of(more, ITEMS)))
        text_add(record, " ");
    more.length += more.length && slice_ends(slice_trim(line, "\r"), " ");
    text_append(record, more);
}

bool paste_is_number_tail(Slice line) {
    line = paste_line_content(line);
    return line.length && line.length <= 12 && is_digit(slice_end(line)[-1]) &&
           !slice_trim(line, "0123456789.e+-").length;
}

bool paste_has_prefix_inside(Slice field) {
    for (size_t i = 0; i < field.length; i++) {
        bool date = field.data[i] == '-' && i > 0 && is_digit(field.data[i - 1]);
        if (date || (field.data[i] && strchr("[]<>()/\x1b", field.data[i])))
            return true;
    }
    return false;
}

Slice paste_unwrap(Slice record) {
    const char *escape = slice_find(record, "\\n");
    // In a Windows path the same two characters begin a name.
    bool ends = escape && (!slice_find(record, ":\\") || slice_find(record, "\\n\"") == escape);
    Slice kept = ends ? slice_between(record.data, escape) : record;
    kept.length -= slice_ends(kept, "\\r") ? 2 : 0;
    Slice cells = slice_trim(kept, "\r");
    return slice_ends(cells, ",") ? slice_between(kept.data, slice_end(slice_trim(cells, ",")))
                                  : kept;
}

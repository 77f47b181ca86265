#include "parse/scanner.h"

static MarkerMatch leading_marker(Slice text) {
    MarkerMatch match = marker_find(slice_at_most(text, MARKER_REACH));
    return match.start == text.data ? match : (MarkerMatch){MARKER_NONE, text.data, 0};
}

static void deliver(Scanner *scanner, Slice text, Marker marker, bool ends_line) {
    uint64_t length = text.length + scanner->dropped;
    Piece piece = {
        .text = slice_at_most(text, MAX_RECORD),
        .marker = marker,
        .column = scanner->column,
        .ends_line = ends_line,
        .overlong = length > MAX_RECORD,
    };
    scanner->column = ends_line ? 0 : scanner->column + length;
    scanner->dropped = 0;
    scanner->deliver(scanner->context, &piece);
}

// Delivers the pieces of `text` that are known to have ended, and returns the unfinished one.
static Slice split(Scanner *scanner, Slice text, size_t searched, bool ends_line) {
    MarkerMatch own = leading_marker(text);
    for (;;) {
        MarkerMatch next =
            marker_find(slice_after(text, searched > own.length ? searched : own.length));
        if (next.marker == MARKER_NONE)
            break;
        deliver(scanner, slice_between(text.data, next.start), own.marker, false);
        text = slice_between(next.start, slice_end(text));
        own = next;
        searched = 0;
    }
    if (ends_line)
        deliver(scanner, text, own.marker, true);
    return slice_after(text, ends_line ? text.length : 0);
}

// Of an overlong piece, keeps the start, and enough of the end to find a marker that is cut.
static void bound_carry(Scanner *scanner) {
    Text *carry = &scanner->carry;
    size_t kept = MAX_RECORD + 1 + MARKER_REACH;
    if (carry->length > kept) {
        memmove(carry->data + kept - MARKER_REACH, carry->data + carry->length - MARKER_REACH,
                MARKER_REACH);
        scanner->dropped += carry->length - kept;
        text_truncate(carry, kept);
    }
    scanner->searched = carry->length > MARKER_REACH ? carry->length - MARKER_REACH : 0;
}

static void split_carry(Scanner *scanner, bool ends_line) {
    Text *carry = &scanner->carry;
    Slice unfinished = split(scanner, text_slice(carry), scanner->searched, ends_line);
    if (unfinished.length < carry->length) {
        memmove(carry->data, unfinished.data, unfinished.length);
        text_truncate(carry, unfinished.length);
    }
    bound_carry(scanner);
}

Slice scanner_feed_line(Scanner *scanner, Slice bytes) {
    const char *end = slice_end(bytes);
    Slice line = slice_take(&bytes, '\n');
    bool ends_line = slice_end(line) != end;
    if (ends_line && !scanner->carry.length) {
        split(scanner, line, 0, true);
    } else {
        text_append(&scanner->carry, line);
        split_carry(scanner, ends_line);
    }
    return bytes;
}

bool scanner_end(Scanner *scanner, bool is_whole) {
    if (is_whole && scanner->carry.length)
        split_carry(scanner, true);
    bool was_record = leading_marker(text_slice(&scanner->carry)).marker != MARKER_NONE;
    text_free(&scanner->carry);
    *scanner = (Scanner){.deliver = scanner->deliver, .context = scanner->context};
    return was_record;
}

void scanner_free(Scanner *scanner) {
    text_free(&scanner->carry);
}

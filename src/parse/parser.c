#include "parse/parser.h"

#include "parse/foreign.h"
#include "parse/forms.h"
#include "parse/mkl.h"
#include "parse/paste.h"
#include "parse/scanner.h"
#include "parse/stencils.h"

enum {
    MAX_WRAPPED_LINES = 64,
    NARROWEST_WRAP = 40,
    TIME_DIGITS = 6,  // as printf's %g writes them
    FORMS_PER_OP = 4, // executed, created, found in the cache, ...
};

typedef enum { HELD_NOTHING, HELD_DAMAGED, HELD_TIME, HELD_THREADS, HELD_ISA } Holding;

// A record that ended with its line, kept in case the next line is the rest of it.
typedef struct {
    Holding state;
    Piece piece; // without its text
    Text text;
    uint64_t line;
    size_t first_width;
    size_t width; // of its last line so far
    size_t lines;
    bool counted; // among the rejoined
    const char *damage;
} Held;

struct Parser {
    Catalog *catalog;
    Sink sink;
    Scanner scanner;
    Forms forms;
    Stencils stencils;
    Position position;
    Held held;
    FileTally tally;
    size_t rejoined_width; // at which the last rejoined record was cut
    size_t damaged_width;  // at which the last damaged one ended
    bool gpu_untimed;
    bool threads_told;
    Text unmarked;
    Text fields;
    Text described;
};

static void read_bare(Parser *parser, const Piece *piece, Slice text, Reading *reading) {
    *reading = (Reading){0};
    text_truncate(&parser->fields, 0);
    text_truncate(&parser->unmarked, 0);
    const Dialect *dialect = &DIALECTS[piece->marker];
    text = slice_after(paste_strip_marks(text, &parser->unmarked), dialect->length);
    if (piece->overlong)
        reading->damage = "it is longer than 1 MiB";
    else if (!text.length || *text.data != dialect->separator)
        reading->type = READ_NOT_A_RECORD;
    else
        reading->damage = dialect->read(
            slice_after(text, 1),
            &(ReadContext){piece->marker, parser->gpu_untimed, &parser->fields}, reading);
    if (reading->damage)
        reading->type = READ_DAMAGED;
}

// A call ends at its time, whatever follows. Any other record ends with its line, so what a JSON
// string or a spreadsheet has added there must go.
static void read_record(Parser *parser, const Piece *piece, Slice text, Reading *reading) {
    read_bare(parser, piece, text, reading);
    Slice unwrapped = reading->type == READ_TIMED ? text : paste_unwrap(text);
    if (unwrapped.length < text.length && unwrapped.length > DIALECTS[piece->marker].length)
        read_bare(parser, piece, unwrapped, reading);
}

static void emit_text(Parser *parser, uint64_t line, Slice text) {
    if (text.length)
        parser->sink.text(parser->sink.context, line, text);
}

static void emit_timed(Parser *parser, const Piece *piece, Reading *reading, uint64_t line) {
    const Dialect *dialect = &DIALECTS[piece->marker];
    TimedRecord *record = &reading->timed;
    const Form *form = reading->key.length ? forms_find(&parser->forms, reading->key) : NULL;
    if (!form && dialect->describe) {
        text_truncate(&parser->described, 0);
        dialect->describe(reading->key, &parser->described, &reading->descriptor);
    }
    record->op = form ? form->op : catalog_intern(parser->catalog, &reading->descriptor);
    if (!record->op)
        return;
    if (!form && reading->key.length &&
        parser->forms.all.count < FORMS_PER_OP * parser->catalog->limit)
        forms_add(&parser->forms, reading->key, record->op, record->type,
                  piece->marker == MARKER_RUN);
    if (reading->lead.data)
        forms_set_lead(&parser->forms, slice_between(reading->lead.data - dialect->length - 1,
                                                     slice_end(reading->lead)));
    if (reading->threads > parser->position.threads && mkl_shows_threads(record->op))
        parser->position.threads = reading->threads;
    // Only a line that stands alone, as it was read, is a pattern for others.
    if (reading->time_text && piece->ends_line && !piece->column && !parser->unmarked.length &&
        !parser->held.counted)
        stencils_learn(&parser->stencils, piece->text, reading, record->op);
    record->line = line;
    parser->sink.timed(parser->sink.context, record);
    emit_text(parser, line, slice_trim(reading->rest, "\r"));
}

static void emit_headers(Parser *parser, const Reading *reading, uint64_t line) {
    Slice version = reading->headers[HEADER_VERSION];
    parser->threads_told |= reading->headers[HEADER_THREADS].length > 0;
    if (version.length)
        parser->gpu_untimed = slice_starts(version, "1.0.") || slice_starts(version, "1.1.");
    for (HeaderField field = 0; field < HEADER_COUNT; field++) {
        Slice value = paste_line_content(reading->headers[field]);
        if (value.length)
            parser->sink.header(parser->sink.context, line, field, value);
    }
}

static void emit(Parser *parser, const Piece *piece, Reading *reading, uint64_t line) {
    switch (reading->type) {
    case READ_TIMED:
        emit_timed(parser, piece, reading, line);
        break;
    case READ_HEADER:
        emit_headers(parser, reading, line);
        break;
    case READ_MESSAGE:
        reading->message.line = line;
        reading->message.text = paste_line_content(reading->message.text);
        parser->sink.message(parser->sink.context, &reading->message);
        break;
    case READ_RUN:
        parser->sink.run(parser->sink.context, line, &reading->run);
        break;
    case READ_DAMAGED:
        parser->sink.damage(parser->sink.context, line, reading->damage);
        break;
    case READ_NOT_A_RECORD:
        emit_text(parser, line, piece->text);
        break;
    case READ_IGNORED:
        break;
    }
}

static void emit_sighting(Parser *parser) {
    Held *held = &parser->held;
    Reading reading;
    read_record(parser, &held->piece, text_slice(&held->text), &reading);
    const Op *op = reading.lacks_time ? catalog_intern(parser->catalog, &reading.descriptor) : NULL;
    if (op && op->problem.known)
        parser->sink.timed(parser->sink.context,
                           &(TimedRecord){op, .line = held->line, .type = TIMED_SIGHTING});
}

// Gives up waiting: the held record counts as what it is.
static void release(Parser *parser) {
    Held *held = &parser->held;
    if (held->state == HELD_DAMAGED) {
        parser->sink.damage(parser->sink.context, held->line, held->damage);
        emit_sighting(parser);
        if (held->lines > 1 && held->first_width == parser->damaged_width)
            parser->tally.wrap_column = held->first_width;
        parser->damaged_width = held->first_width;
    } else if (held->state != HELD_NOTHING) {
        Reading reading;
        held->piece.text = text_slice(&held->text);
        read_record(parser, &held->piece, held->piece.text, &reading);
        emit(parser, &held->piece, &reading, held->line);
    }
    held->state = HELD_NOTHING;
    held->counted = false;
}

// Whether a record that ends with its line might go on in the next.
static Holding reason_to_hold(const Parser *parser, const Reading *reading, Slice text,
                              size_t width) {
    if (reading->type == READ_DAMAGED)
        return HELD_DAMAGED;
    bool at_margin = width >= NARROWEST_WRAP && width >= parser->position.widest;
    if (reading->type == READ_TIMED && at_margin)
        return reading->ends_in_time    ? HELD_TIME
               : reading->lacks_threads ? HELD_THREADS
                                        : HELD_NOTHING;
    bool isa_goes_on = slice_ends(text, "\\") || (at_margin && slice_find(text, "cpu,isa:"));
    return reading->type == READ_HEADER && isa_goes_on ? HELD_ISA : HELD_NOTHING;
}

static size_t line_width(const Piece *piece) {
    return (size_t)piece->column + piece->text.length - slice_ends(piece->text, "\r");
}

// A line of the program's own may look like the end of a number. It is taken for one only at the
// margin, and when the result is a time that oneDNN would print.
static bool completes_record(const Parser *parser, const Reading *reading, Slice line) {
    const Held *held = &parser->held;
    if (reading->type == READ_HEADER || reading->type == READ_MESSAGE)
        return true;
    if (reading->type != READ_TIMED)
        return false;
    // Neither MKL's arguments nor oneDNN's sizes hold words; the program's own lines do.
    if (held->piece.marker == MARKER_MKL)
        return !slice_find(reading->key, " ") &&
               !(held->state == HELD_THREADS && reading->lacks_threads);
    const char *blank = slice_find(reading->descriptor.shape, " ");
    if (paste_line_content(reading->rest).length ||
        paste_has_prefix_inside(reading->descriptor.tensors) ||
        paste_has_prefix_inside(reading->descriptor.attrs) ||
        (blank && !(is_digit(blank[-1]) && is_digit(blank[1]))))
        return false;
    if (!paste_is_number_tail(line))
        return true;
    bool wraps_here = held->width == parser->rejoined_width || held->lines > 1;
    bool fits = reading->time_digits == TIME_DIGITS ||
                (reading->time_digits < TIME_DIGITS && (wraps_here || held->state == HELD_DAMAGED));
    return fits && held->width >= parser->position.widest;
}

// Tries a line without a marker as the rest of the held record. Returns whether it was used up.
static bool continue_held(Parser *parser, const Piece *piece) {
    Held *held = &parser->held;
    Slice line = piece->text;
    if (piece->marker != MARKER_NONE || !piece->ends_line || !paste_line_content(line).length ||
        held->lines >= MAX_WRAPPED_LINES || held->text.length + line.length > MAX_RECORD ||
        (held->state == HELD_TIME && !paste_is_number_tail(line)))
        return false;
    Text joined = {0};
    text_append(&joined, text_slice(&held->text));
    paste_rejoin(&joined, line);
    Reading reading;
    read_record(parser, &held->piece, text_slice(&joined), &reading);
    bool complete = completes_record(parser, &reading, line);
    bool used = complete || (held->state == HELD_DAMAGED && reading.type == READ_DAMAGED);
    // A join that reads as a call but cannot be trusted is still a sign of wrapping.
    held->lines += !used && reading.type == READ_TIMED;
    if (!used) {
        text_free(&joined);
        return false;
    }
    if (complete) {
        parser->tally.rejoined += reading.type == READ_TIMED && !held->counted;
        held->counted = true;
        parser->rejoined_width = held->width;
        held->state = reason_to_hold(parser, &reading, line, line_width(piece));
        if (reading.type == READ_HEADER && line_width(piece) >= held->width)
            held->state = HELD_ISA;
        if (held->state == HELD_NOTHING)
            emit(parser, &held->piece, &reading, held->line);
    } else {
        emit_text(parser, parser->position.line, line);
    }
    held->width = line_width(piece);
    held->lines++;
    text_free(&held->text);
    held->text = joined;
    return true;
}

static void take_record(Parser *parser, const Piece *piece) {
    Reading reading;
    read_record(parser, piece, piece->text, &reading);
    if (reading.type == READ_TIMED && reading.ends_in_time && !piece->ends_line &&
        !reading.rest.length)
        reading = (Reading){READ_DAMAGED, .damage = "it runs into the next record"};
    Held *held = &parser->held;
    size_t width = line_width(piece);
    if (piece->ends_line && !piece->overlong)
        held->state = reason_to_hold(parser, &reading, slice_trim(piece->text, " \r"), width);
    if (piece->ends_line && width > parser->position.widest)
        parser->position.widest = width;
    if (held->state == HELD_NOTHING) {
        emit(parser, piece, &reading, parser->position.line);
        return;
    }
    text_set(&held->text, piece->text);
    held->piece = *piece;
    held->piece.text = slice_of("");
    held->line = parser->position.line;
    held->first_width = held->width = width;
    held->lines = 1;
    held->counted = false;
    held->damage = reading.damage;
}

static void take_text(Parser *parser, const Piece *piece) {
    // A log cut by `tail -c` starts inside a record.
    if (parser->position.line == 1 && piece->ends_line && slice_find(piece->text, ":blocked:") &&
        foreign_of(piece->text, 1) == FOREIGN_COUNT)
        parser->sink.damage(parser->sink.context, 1, "its beginning is missing");
    emit_text(parser, parser->position.line, piece->text);
}

static void take_piece(void *context, const Piece *piece) {
    Parser *parser = context;
    if (parser->held.state == HELD_NOTHING || !continue_held(parser, piece)) {
        release(parser);
        if (piece->marker == MARKER_NONE)
            take_text(parser, piece);
        else
            take_record(parser, piece);
    }
    parser->position.line += piece->ends_line;
}

Parser *parser_new(Catalog *catalog, const Sink *sink) {
    Parser *parser = alloc_zeroed(1, sizeof *parser);
    parser->catalog = catalog;
    parser->sink = *sink;
    parser->scanner = (Scanner){.deliver = take_piece, .context = parser};
    parser->position.line = 1;
    return parser;
}

static Slice read_known_lines(Parser *parser, Slice bytes) {
    if (slice_starts(bytes, "MKL_VERBOSE "))
        release(parser);
    for (size_t left = 0; parser->held.state == HELD_NOTHING && left != bytes.length;) {
        bytes = stencils_read_lines(&parser->stencils, bytes, &parser->position, &parser->sink);
        bytes = forms_read_op_records(&parser->forms, bytes, &parser->position, &parser->sink);
        left = bytes.length;
        if (!slice_starts(bytes, "MKL_"))
            bytes = forms_read_lines(&parser->forms, bytes, &parser->position, &parser->sink);
    }
    return bytes;
}

void parser_feed(Parser *parser, Slice bytes) {
    while (bytes.length && !parser->catalog->overflowed) {
        if (scanner_between_lines(&parser->scanner))
            bytes = read_known_lines(parser, bytes);
        bytes = scanner_feed_line(&parser->scanner, bytes);
    }
}

FileTally parser_end_file(Parser *parser, InputEnd end) {
    bool is_cut = scanner_end(&parser->scanner, end == INPUT_WHOLE);
    release(parser);
    if (is_cut && end == INPUT_BROKEN)
        parser->sink.damage(parser->sink.context, parser->position.line, "it is cut short");
    // MKL's header has no thread count, but its calls do.
    if (parser->position.threads && !parser->threads_told)
        parser->sink.header(parser->sink.context, parser->position.line, HEADER_THREADS,
                            slice_of(FORMATTED("%u", parser->position.threads)));
    FileTally tally = parser->tally;
    tally.lines = parser->position.line - 1;
    parser->tally = (FileTally){0};
    parser->position = (Position){.line = 1};
    parser->rejoined_width = parser->damaged_width = 0;
    parser->gpu_untimed = parser->threads_told = false;
    return tally;
}

void parser_free(Parser *parser) {
    scanner_free(&parser->scanner);
    forms_free(&parser->forms);
    stencils_free(&parser->stencils);
    text_free(&parser->held.text);
    text_free(&parser->unmarked);
    text_free(&parser->fields);
    text_free(&parser->described);
    free(parser);
}

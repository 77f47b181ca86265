#include "parse/forms.h"

#include "parse/dialect.h"
#include "parse/mkl.h"
#include "parse/number.h"

// The most that is read before a descriptor, and after it, without looking at the text's end.
enum { BEFORE_KEY = LEAD_SIZE + 32, AFTER_KEY = 32, LONGEST_PREFIX = 256, TIMESTAMP_LENGTH = 21 };

#define OP_LEAD RUN_MARKER ",v2,op,"
enum { BEFORE_OP_KEY = sizeof OP_LEAD + TIMESTAMP_LENGTH + 32 };

const Form *forms_find(const Forms *forms, Slice key) {
    uint32_t id = interner_find(&forms->keys, key);
    return id == NOT_INTERNED ? NULL : &forms->all.items[id];
}

void forms_add(Forms *forms, Slice key, const Op *op, TimedType type, bool is_op_record) {
    uint32_t id = interner_add(&forms->keys, key);
    ARRAY_PUSH(forms->all, (Form){interner_key(&forms->keys, id), op, (uint32_t)key.length, type,
                                  is_op_record});
}

void forms_set_lead(Forms *forms, Slice lead) {
    if (lead.length >= sizeof(uint64_t) && lead.length <= LEAD_SIZE) {
        memcpy(forms->lead, lead.data, lead.length);
        forms->lead_length = lead.length;
    }
}

// Three overlapping words cover any lead.
static inline bool has_lead(const Forms *forms, const char *at) {
    size_t last = forms->lead_length - 8;
    return ((load_eight(at) ^ load_eight(forms->lead)) |
            (load_eight(at + last / 2) ^ load_eight(forms->lead + last / 2)) |
            (load_eight(at + last) ^ load_eight(forms->lead + last))) == 0;
}

// Reads "1718391711600.335938,", the form that every POSIX timestamp has.
static inline bool read_timestamp(const char *at, int64_t *ns) {
    uint64_t high = load_digits(at);
    uint64_t low = load_digits(at + 8) << 24;
    uint64_t fraction = load_digits(at + 14) << 16;
    uint64_t ms = eight_digit_value(high) * 100000 + eight_digit_value(low);
    *ns = (int64_t)(ms * 1000000 + eight_digit_value(fraction));
    return !(non_digits(high) | non_digits(low) | non_digits(fraction)) && at[13] == '.' &&
           at[20] == ',' && at[0] < '4';
}

// Reads a plain duration. Returns what follows it, or NULL.
static inline const char *read_duration(const char *at, int64_t *ns) {
    int64_t ms = 0;
    const char *first = at;
    for (; is_digit(*at) && at - first < 7; at++)
        ms = ms * 10 + (*at - '0');
    if (at == first || (*first == '0' && at - first > 1))
        return NULL;
    *ns = ms * 1000000;
    if (*at == '.') {
        uint64_t digits = load_digits(++at);
        uint64_t ends = non_digits(digits);
        unsigned count = ends ? (unsigned)__builtin_ctzll(ends) / 8 : 8;
        if (count == 0)
            return NULL;
        *ns += (int64_t)(eight_digit_value(digits & (UINT64_MAX >> (64 - 8 * count))) + 50) / 100;
        at += count;
        at += is_digit(*at);
    }
    return at;
}

// Returns the next line, or NULL if this one goes on.
static inline const char *end_line(const char *at) {
    at += *at == '\r';
    return *at == '\n' ? at + 1 : NULL;
}

static const Form *look_up(Forms *forms, const char *key, const char *limit, uint32_t *guess) {
    const char *newline = memchr(key, '\n', (size_t)(limit - key));
    const char *comma = newline ? memrchr(key, ',', (size_t)(newline - key)) : NULL;
    uint32_t id = comma ? interner_find(&forms->keys, slice_between(key, comma)) : NOT_INTERNED;
    if (id == NOT_INTERNED)
        return NULL;
    *guess = id;
    return &forms->all.items[id];
}

// Where the line's record starts, if it has our lead and at most a short prefix.
static inline const char *find_lead(const Forms *forms, const char *line, const char *limit) {
    if (limit - line > BEFORE_KEY && has_lead(forms, line))
        return line;
    if (limit - line <= BEFORE_KEY + LONGEST_PREFIX || !memcmp(line, "MKL_VERBOSE ", 12))
        return NULL;
    Slice opening = {line, LONGEST_PREFIX};
    MarkerMatch match = marker_find(slice_take(&opening, '\n'));
    return match.marker != MARKER_NONE && has_lead(forms, match.start) ? match.start : NULL;
}

// In a wrapped paste, the line after one of the widest may hold the rest of its time.
static inline bool may_go_on(const char *next, size_t width, const Position *position) {
    return width >= position->widest && !(is_letter(*next) && *next != 'e') && *next != '[';
}

Slice forms_read_lines(Forms *forms, Slice text, Position *position, const Sink *sink) {
    if (!forms->lead_length || !forms->all.count || text.length < BEFORE_KEY + AFTER_KEY)
        return text;
    const char *line = text.data;
    const char *limit = slice_end(text) - AFTER_KEY;
    TimedRecord record = {.line = position->line};
    uint32_t history = forms->history;
    for (const char *lead; (lead = find_lead(forms, line, limit));) {
        const char *key = lead + forms->lead_length;
        record.timestamp = NO_TIMESTAMP;
        if (is_digit(*key)) {
            if (!read_timestamp(key, &record.timestamp))
                break;
            key += TIMESTAMP_LENGTH;
        }
        uint32_t *guess = &forms->guesses[history % GUESS_COUNT];
        const Form *form = &forms->all.items[*guess];
        if (limit - key <= form->length || key[form->length] != ',' ||
            memcmp(key, form->key, form->length) != 0)
            form = look_up(forms, key, limit, guess);
        const char *next = form && form->op->source == SOURCE_ONEDNN
                               ? read_duration(key + form->length + 1, &record.duration)
                               : NULL;
        next = next ? end_line(next) : NULL;
        size_t width = next ? (size_t)(next - line) - 1 - (next[-2] == '\r') : 0;
        if (!next || may_go_on(next, width, position))
            break;
        if (lead != line)
            sink->text(sink->context, record.line, slice_between(line, lead));
        record.op = form->op;
        record.type = form->type;
        sink->timed(sink->context, &record);

        position->widest = width > position->widest ? width : position->widest;
        history = history_after(history, *guess);
        record.line++;
        fetch_ahead(line, next, limit);
        line = next;
    }
    forms->history = history;
    position->line = record.line;
    return slice_between(line, slice_end(text));
}

// Reads ",123". Returns what follows it, or NULL.
static inline const char *read_count(const char *at, uint16_t *count) {
    unsigned value = 0;
    const char *first = at + 1;
    if (*at != ',')
        return NULL;
    for (at = first; is_digit(*at) && at - first < 5; at++)
        value = value * 10 + (unsigned)(*at - '0');
    *count = (uint16_t)value;
    return at > first && value <= UINT16_MAX ? at : NULL;
}

Slice forms_read_op_records(Forms *forms, Slice text, Position *position, const Sink *sink) {
    TimedRecord record = {.type = TIMED_CALL};
    while (forms->all.count && text.length > BEFORE_OP_KEY && slice_starts(text, OP_LEAD)) {
        const char *at = text.data + strlen(OP_LEAD);
        uint16_t threads = 0;
        if (!read_timestamp(at, &record.timestamp) ||
            !(at = read_duration(at + TIMESTAMP_LENGTH, &record.duration)) ||
            !(at = read_count(at, &threads)) || !(at = read_count(at, &record.weights)) ||
            *at++ != ',')
            break;
        uint32_t *guess = &forms->guesses[forms->history % GUESS_COUNT];
        const Form *form = &forms->all.items[*guess];
        if (slice_end(text) - at <= form->length || at[form->length] != '\n' ||
            memcmp(at, form->key, form->length) != 0) {
            const char *end = memchr(at, '\n', (size_t)(slice_end(text) - at));
            form = end ? forms_find(forms, slice_between(at, end)) : NULL;
        }
        if (!form || !form->is_op_record)
            break;
        record.op = form->op;
        record.line = position->line++;
        sink->timed(sink->context, &record);

        size_t width = (size_t)(at - text.data) + form->length;
        position->widest = width > position->widest ? width : position->widest;
        if (threads > position->threads && mkl_shows_threads(form->op))
            position->threads = threads;
        *guess = (uint32_t)(form - forms->all.items);
        forms->history = history_after(forms->history, *guess);
        fetch_ahead(text.data, text.data + width, slice_end(text));
        text = slice_after(text, width + 1);
    }
    return text;
}

void forms_free(Forms *forms) {
    interner_free(&forms->keys);
    free(forms->all.items);
}

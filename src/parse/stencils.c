#include "parse/stencils.h"

#include <ctype.h>

#include "parse/mkl.h"
#include "parse/number.h"

#define LEAD "MKL_VERBOSE "

enum {
    LANES = 16,
    LONGEST_HEAD = 320,
    LONGEST_TAIL = 64,
    MOST_STENCILS = 16384,
    // The most that is read of a line, without looking at the text's end.
    REACH = LONGEST_HEAD + LONGEST_TAIL + 96
};

typedef uint8_t Bytes __attribute__((vector_size(LANES), aligned(1), may_alias));

// A byte fits if it is at most `range` above `least`.
typedef struct {
    Bytes least;
    Bytes range;
} Hole;

struct Stencil {
    const Op *op;
    uint16_t head_length; // up to the time
    uint16_t tail_length; // after it, up to the arrival
    uint16_t weights_at;
    uint16_t weights_length;
    unsigned threads;
    uint8_t lane;
    Hole holes[]; // the head's, and then the tail's
};

static size_t holes_for(size_t length) {
    return (length + LANES - 1) / LANES;
}

// In a key, an address's digits are NULs.
static void cut_holes(Hole *holes, Slice key) {
    for (size_t at = 0; at < holes_for(key.length) * LANES; at++) {
        bool digit = at < key.length && !key.data[at];
        holes[at / LANES].least[at % LANES] = at >= key.length ? 0
                                              : digit          ? '0'
                                                               : (uint8_t)key.data[at];
        holes[at / LANES].range[at % LANES] = at >= key.length ? UINT8_MAX : digit ? 'f' - '0' : 0;
    }
}

static inline bool fits(const Hole *holes, const char *text, size_t length) {
    Bytes outside = {0};
    for (size_t i = 0; i * LANES < length; i++)
        outside |=
            (Bytes)((Bytes)(*(const Bytes *)(text + i * LANES) - holes[i].least) > holes[i].range);
    uint64_t halves[2];
    memcpy(halves, &outside, sizeof halves);
    return !(halves[0] | halves[1]);
}

static void note_use(Stencils *stencils, uint32_t id) {
    stencils->guesses[stencils->history % GUESS_COUNT] = id;
    stencils->history = history_after(stencils->history, id);
}

void stencils_learn(Stencils *stencils, Slice line, const Reading *reading, const Op *op) {
    Slice head = slice_between(line.data, reading->time_text);
    Slice tail = slice_between(reading->time_text, slice_end(line));
    const char *arrival = slice_find(tail, ARRIVAL_KEY);
    tail = arrival ? slice_between(tail.data, arrival) : slice_trim(tail, "\r");
    if (mkl_take_time(&tail) < 0 || head.length > LONGEST_HEAD || tail.length > LONGEST_TAIL ||
        !slice_starts(tail, " CNR:") || memchr(line.data, '\0', line.length) ||
        (reading->threads && slice_trim(reading->rest, "\r").length))
        return;
    Text *key = &stencils->key;
    text_set(key, head);
    text_append(key, tail);
    for (size_t at = 3; at < head.length; at++) {
        bool begins = !memcmp(head.data + at - 2, "0x", 2) &&
                      (head.data[at - 3] == ',' || head.data[at - 3] == ':');
        if (isxdigit((unsigned char)head.data[at]) && (begins || !key->data[at - 1]))
            key->data[at] = '\0';
    }
    uint32_t id = stencils->all.count < MOST_STENCILS
                      ? interner_add(&stencils->keys, text_slice(key))
                      : interner_find(&stencils->keys, text_slice(key));
    if (id == stencils->all.count) {
        size_t head_holes = holes_for(head.length);
        Stencil *stencil =
            arena_alloc(&stencils->keys.arena,
                        sizeof *stencil + (head_holes + holes_for(tail.length)) * sizeof(Hole));
        Slice weights = reading->weights_text;
        *stencil = (Stencil){op,
                             (uint16_t)head.length,
                             (uint16_t)tail.length,
                             (uint16_t)(weights.length ? weights.data - line.data : 0),
                             (uint16_t)weights.length,
                             reading->threads,
                             reading->timed.lane};
        cut_holes(stencil->holes, (Slice){key->data, head.length});
        cut_holes(stencil->holes + head_holes, slice_after(text_slice(key), head.length));
        ARRAY_PUSH(stencils->all, stencil);
    }
    if (id != NOT_INTERNED) {
        stencils->recent[stencils->recent_count++ % RECENT_STENCILS] = id;
        note_use(stencils, id);
    }
}

// Reads "565.18us", the form that MKL gives all but its shortest and longest times.
static inline const char *read_time(const char *at, int64_t *ns) {
    const char *first = at;
    int64_t whole = 0;
    for (; is_digit(*at) && at - first < 3; at++)
        whole = whole * 10 + (*at - '0');
    if (at > first && at[0] == 'n' && at[1] == 's') {
        *ns = whole;
        return at + 2;
    }
    *ns = (whole * 100 + (int64_t)(at[1] - '0') * 10 + (at[2] - '0')) * (at[3] == 'u' ? 10 : 10000);
    return at > first && at[0] == '.' && is_digit(at[1]) && is_digit(at[2]) &&
                   (at[3] == 'u' || at[3] == 'm') && at[4] == 's'
               ? at + 5
               : NULL;
}

// Reads " Seen:1718391711600.335", if it is there.
static inline const char *read_arrival(const char *at, TimedRecord *record) {
    record->timestamp = NO_TIMESTAMP;
    record->arrived = *at == ' ';
    if (!record->arrived)
        return at;
    const char *time = at + strlen(ARRIVAL_KEY);
    uint64_t high = load_digits(time);
    uint64_t low = load_digits(time + 8) << 24;
    uint64_t fraction = load_digits(time + 14) << 40;
    record->timestamp =
        (int64_t)((eight_digit_value(high) * 100000 + eight_digit_value(low)) * 1000000 +
                  eight_digit_value(fraction) * 1000);
    return !memcmp(at, ARRIVAL_KEY, strlen(ARRIVAL_KEY)) &&
                   !(non_digits(high) | non_digits(low) | non_digits(fraction)) &&
                   time[13] == '.' && *time < '4' && record->timestamp > MAX_TIMESTAMP_NS / 4
               ? time + 17
               : NULL;
}

// Returns the next line, or NULL.
static inline const char *read_line(const Stencil *stencil, const char *line, TimedRecord *record) {
    const char *at = fits(stencil->holes, line, stencil->head_length)
                         ? read_time(line + stencil->head_length, &record->duration)
                         : NULL;
    if (!at || !fits(stencil->holes + holes_for(stencil->head_length), at, stencil->tail_length) ||
        !(at = read_arrival(at + stencil->tail_length, record)))
        return NULL;
    at += *at == '\r';
    // In a wrapped paste, the threads may follow on the next line.
    return *at == '\n' && (stencil->threads || !memcmp(at + 1, LEAD, strlen(LEAD))) ? at + 1 : NULL;
}

Slice stencils_read_lines(Stencils *stencils, Slice text, Position *position, const Sink *sink) {
    const char *line = text.data;
    TimedRecord record = {.type = TIMED_CALL};
    while (stencils->all.count && slice_end(text) - line > REACH && *line == *LEAD) {
        uint32_t id = stencils->guesses[stencils->history % GUESS_COUNT];
        const char *next = read_line(stencils->all.items[id], line, &record);
        for (size_t back = 1; !next && back <= RECENT_STENCILS && back <= stencils->recent_count;
             back++) {
            id = stencils->recent[(stencils->recent_count - back) % RECENT_STENCILS];
            next = read_line(stencils->all.items[id], line, &record);
        }
        if (!next)
            break;
        const Stencil *stencil = stencils->all.items[id];
        record.op = stencil->op;
        record.line = position->line++;
        record.lane = stencil->lane;
        record.weights =
            mkl_weights_of((Slice){line + stencil->weights_at, stencil->weights_length});
        sink->timed(sink->context, &record);

        size_t width = (size_t)(next - line) - 1 - (next[-2] == '\r');
        position->widest = width > position->widest ? width : position->widest;
        if (stencil->threads > position->threads && mkl_shows_threads(record.op))
            position->threads = stencil->threads;
        note_use(stencils, id);
        fetch_ahead(line, next, slice_end(text));
        line = next;
    }
    return slice_between(line, slice_end(text));
}

void stencils_free(Stencils *stencils) {
    interner_free(&stencils->keys);
    free(stencils->all.items);
    text_free(&stencils->key);
}

#include "cli/live.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stats.h"
#include "cli/console.h"
#include "cli/signals.h"

enum { TOP_OPS = 5, BAR_CELLS = 24, FEWEST_ROWS = 12, FEWEST_COLUMNS = 40 };
static const double FIRST_DRAW_NS = 500e6;
static const double REDRAW_NS = 250e6;

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define NEXT_ROW "\033D"

// The panel is all that is below the cursor, wherever a resize has moved it.
#define REMOVE_PANEL SAVE_CURSOR "\033[r" RESTORE_CURSOR "\033[J"

Live live_begin(void) {
    const char *terminal = getenv("TERM");
    struct stat status;
    // A pager after us has the screen, and so has whoever is in the foreground when we are not.
    bool piped_on = fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
    bool enabled = isatty(STDERR_FILENO) && terminal && !string_is(terminal, "dumb") && !piped_on;
    return (Live){.enabled = enabled, .next_draw_ns = clock_now_ns() + FIRST_DRAW_NS};
}

void live_end(Live *live) {
    signals_write_on_exit(NULL);
    if (live->lines && live->suspensions == signals_suspensions())
        fputs(REMOVE_PANEL, stderr);
    live->suspensions = signals_suspensions();
    live->lines = 0;
}

// Makes room below the cursor, and confines scrolling to the rows above that room.
static void reserve_lines(Live *live, unsigned rows, unsigned lines, Text *codes) {
    live_end(live);
    live->screen_rows = rows;
    live->lines = lines;
    for (unsigned i = 0; i < lines; i++)
        text_add(codes, NEXT_ROW);
    text_printf(codes, "\033[%uA" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR, lines, rows - lines);
    signals_write_on_exit(REMOVE_PANEL);
}

static void describe_top_ops(const Trace *trace, const Builder *builder, Text *lines) {
    AUTO_FREE Tally *tallies = builder_snapshot(builder);
    Tally all = {0};
    for (size_t id = 0; id < trace_op_count(trace); id++)
        tally_add(&all, tallies[id]);
    text_printf(lines, "-- dnnlens: %s, %s logged so far. Ctrl-C prints the report --",
                COUNTED(all.calls, "call"), DURATION(all.ns));
    for (int rank = 0; rank < TOP_OPS && all.calls; rank++) {
        size_t top = 0;
        for (size_t id = 0; id < trace_op_count(trace); id++)
            top = tallies[id].ns > tallies[top].ns ? id : top;
        if (!tallies[top].ns)
            break;
        text_printf(lines, "\n%6s %10s %8llu  %s",
                    PERCENT(ratio((double)tallies[top].ns, (double)all.ns)),
                    DURATION(tallies[top].ns), (unsigned long long)tallies[top].calls,
                    op_label(trace_op(trace, top)).text);
        tallies[top].ns = 0;
    }
}

static bool is_due(const Live *live, struct winsize *size) {
    return live->enabled && clock_now_ns() >= live->next_draw_ns &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row >= FEWEST_ROWS &&
           size->ws_col >= FEWEST_COLUMNS && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void draw(Live *live, unsigned rows, Slice lines, unsigned count) {
    AutoText codes = {0};
    if (live->lines != count || live->suspensions != signals_suspensions() ||
        live->screen_rows != rows)
        reserve_lines(live, rows, count, &codes);
    // Wrapping is off while drawing, so a long line is cut at the screen's edge.
    text_add(&codes, SAVE_CURSOR "\033[?7l");
    for (unsigned row = rows - count + 1; row <= rows; row++) {
        Slice line = slice_take(&lines, '\n');
        text_printf(&codes, "\033[%u;1H\033[2K%.*s", row, SLICE_ARGS(line));
    }
    text_add(&codes, "\033[?7h" RESTORE_CURSOR);
    fputs(codes.data, stderr);
    live->next_draw_ns = clock_now_ns() + REDRAW_NS;
}

void live_progress(Live *live, double done, const char *caption) {
    struct winsize size = {0};
    if (!is_due(live, &size))
        return;
    AutoText line = {0};
    text_add(&line, "[");
    for (int cell = 0; cell < BAR_CELLS; cell++)
        text_add(&line, cell < done * BAR_CELLS ? "#" : ".");
    text_printf(&line, "] %s", caption);
    draw(live, size.ws_row, text_slice(&line), 1);
}

void live_update(Live *live, const Trace *trace, const Builder *builder, ReadProgress progress) {
    struct winsize size = {0};
    if (!is_due(live, &size))
        return;
    if (progress.size) {
        double done = fmin(1, (double)progress.bytes_read / (double)progress.size);
        live_progress(live, done, FORMATTED("%.0f%% of %s", 100 * done, BYTES(progress.size)));
        return;
    }
    AutoText lines = {0};
    describe_top_ops(trace, builder, &lines);
    draw(live, size.ws_row, text_slice(&lines), 1 + TOP_OPS);
}

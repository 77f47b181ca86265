#include "report/wall.h"

#include <sys/param.h>

#include "base/stats.h"
#include "report/overview.h"

enum { ROWS_SHOWN = 15, PARTS_NAMED = 5 };

// Smaller classes share a line in the summary.
static const double LEAST_SHARE = 0.01;

static const double LEAST_PYTHON_SHARE = 0.05;

static const char *const SOURCE_NAMES[] = {[FROM_LOG] = "logged",
                                           [FROM_SAMPLES] = "sampled",
                                           [FROM_OFF_CPU] = "off-cpu",
                                           [FROM_NOWHERE] = "unknown"};

enum { LONGEST_NAME = 64 };

#define ROWS(COLUMN)                                                                               \
    COLUMN(class, "CLASS", TEXT, ALWAYS,                                                           \
           (row->for_people ? wall_class_title : wall_class_name)(own->wall_class))                \
    COLUMN(name, "OP OR FUNCTION", TEXT, ALWAYS, own->name)                                        \
    COLUMN(library, "LIBRARY", TEXT, 6,                                                            \
           row->for_people && own->product ? own->product : own->library)                          \
    COLUMN(source, "FROM", TEXT, 4, SOURCE_NAMES[own->source])                                     \
    COLUMN(ms, "TOTAL ms", MS, 7, own->ns)                                                         \
    COLUMN(share_pct, "SHARE", PERCENT, ALWAYS, own->share)                                        \
    COLUMN(code, "", TEXT, HIDDEN, own->is_own_code ? "own" : own->library ? "library" : NULL)

static void fill_row(const void *context, size_t index, Row *row) {
    const WallRow *own = &((const Wall *)context)->all.rows.items[index];
    ROWS(FILL_COLUMN)
    // A symbol that cannot be demangled has hundreds of characters.
    row_show(row, own->name && own->source != FROM_LOG && strlen(own->name) > LONGEST_NAME, "name",
             label_printf("%.*s...", (int)LONGEST_NAME, own->name ? own->name : ""));
    row_blank(row, !own->name, "name");
    row_blank(row, !own->library, "library");
}

static Table rows_table(const Wall *wall, size_t top) {
    return TABLE(ROWS, MIN(wall->all.rows.count, top), fill_row, wall);
}

typedef struct {
    const Wall *wall;
    size_t shown; // the others are summed in a last row
} ClassListing;

#define CLASSES(COLUMN)                                                                            \
    COLUMN(class, "CLASS", TEXT, ALWAYS,                                                           \
           !sum.top          ? "the rest"                                                          \
           : row->for_people ? wall_class_title(sum.wall_class)                                    \
                             : wall_class_name(sum.wall_class))                                    \
    COLUMN(ms, "TOTAL ms", MS, 3, sum.ns)                                                          \
    COLUMN(ms_per_pass, "MEAN ms/PASS", MS, 7, sum.per_pass)                                       \
    COLUMN(share_pct, "SHARE", PERCENT, ALWAYS, sum.share)                                         \
    COLUMN(mostly, "TOP OP OR FUNCTION", LABEL, ALWAYS, named ? top_label(sum.top) : (Label){""})  \
    COLUMN(from, "FROM", TEXT, 4, named ? sources[sum.known_from] : "")                            \
    COLUMN(bar, "", BAR, 1, shown_share(listing->wall, &sum))                                      \
    COLUMN(pass_share_pct, "SHARE", PERCENT, ALWAYS, sum.pass_share)

// It leaves room for the times: a nested Python function goes by its own name, and a file by its
// last part.
static Label top_label(const WallRow *top) {
    static const char NESTED[] = "<locals>.";
    const char *home = top->product ? top->product : top->library;
    const char *nested = strstr(top->name, NESTED);
    return home && !string_is(home, top->name)
               ? label_printf("%.44s (%s)", nested ? nested + strlen(NESTED) : top->name,
                              basename(home))
               : label_printf("%s", top->name);
}

static double shown_share(const Wall *wall, const WallSum *sum) {
    return wall->pattern ? or_zero(sum->pass_share) : sum->share;
}

static void fill_class(const void *context, size_t index, Row *row) {
    static const char *const sources[] = {
        [KNOWN_FROM_LOG] = "log", [KNOWN_FROM_SAMPLES] = "samples", [KNOWN_FROM_BOTH] = "both"};
    const ClassListing *listing = context;
    WallSum sum =
        index < listing->shown ? listing->wall->sums.items[index] : wall_rest(listing->wall, index);
    bool named = sum.top && sum.top->name;
    CLASSES(FILL_COLUMN)
}

// People see the classes that the table's time has, and those under `least_share` as one.
static Table classes_for_people(ClassListing *listing, const Wall *wall, double least_share) {
    size_t count = 0;
    *listing = (ClassListing){.wall = wall};
    FOR_EACH (sum, wall->sums) {
        count += shown_share(wall, sum) > 0;
        listing->shown += shown_share(wall, sum) > 0 && shown_share(wall, sum) >= least_share;
    }
    listing->shown += listing->shown + 1 == count;
    Table table = TABLE(CLASSES, MIN(count, listing->shown + 1), fill_class, listing);
    table_choose(&table, wall->pattern ? "class ms_per_pass pass_share_pct" : "class ms share_pct");
    table_choose(&table, "mostly from bar");
    return table;
}

#define PARTS(COLUMN)                                                                              \
    COLUMN(phase, "", TEXT, HIDDEN, phase_name(wall->structure, (int)pattern, part->phase))        \
    COLUMN(pattern, "", TEXT, HIDDEN, part->pattern ? part->pattern->name : NULL)                  \
    COLUMN(passes, "", COUNT, HIDDEN, part->passes)                                                \
    COLUMN(ms, "", MS, HIDDEN, part->ns)                                                           \
    COLUMN(share_pct, "", PERCENT, HIDDEN, part->share)                                            \
    COLUMN(top_class, "", TEXT, HIDDEN, wall_class_name(part->top_class))

static void fill_part(const void *context, size_t index, Row *row) {
    const Wall *wall = context;
    const WallPart *part = &wall->parts.items[index];
    ptrdiff_t pattern =
        part->pattern ? part->pattern - wall->structure->patterns.items : NO_PATTERN;
    PARTS(FILL_COLUMN)
}

static const char *scope_words(const Wall *wall) {
    const Structure *structure = wall->structure;
    return wall->scope == SCOPE_ALL ? "whole run"
           : structure->route.unlogged_work[1]
               ? "time from the program's first matrix product to its last"
           : structure->route.work_is_in_passes && structure->main->outline->basis != BASIS_NONE
               ? "time after warm-up"
               : "time from the first call to the last";
}

void describe_wall(const Wall *wall, Text *text) {
    const Pattern *pattern = wall->pattern;
    const Breakdown *shown = wall_described(wall);
    if (isnan(wall->ns))
        text_add(text, "Without timestamps, this log cannot tell its wall time. These are shares "
                       "of the logged time");
    else if (!pattern)
        text_printf(text, "The %s is %s%s", scope_words(wall), DURATION(wall->ns),
                    stream_worker_count(wall->structure->stream) > 1 ? ", added up over the threads"
                                                                     : "");
    if (pattern)
        text_printf(text, "%s%s%s%s%s", isnan(wall->ns) ? " in " : "",
                    COUNTED(pattern->pass_wall.count, "pass"),
                    wall->structure->patterns.count > 1 ? " of " : "",
                    wall->structure->patterns.count > 1 ? pattern->name : "",
                    !pattern->is_cold ? " after warm-up"
                    : isnan(wall->ns) ? ", warm-up included"
                                      : ", warm-up included,");
    if (pattern && !isnan(wall->ns))
        text_printf(text, " took %s", DURATION(shown->ns));
    if (pattern && pattern->pass_wall.count > 1 && !isnan(wall->ns))
        text_printf(text, ", a mean of %s each", DURATION(pattern->figures.mean));
    text_add(text, ".");
    if (wall->recording && shown->ns > 0)
        text_printf(text, " The log and the samples explain %s of that time.",
                    PERCENT(breakdown_explained(shown)));
    if (shown->asleep >= LEAST_SHARE * shown->ns && shown->asleep > 0)
        text_printf(text, " In %s the program was waiting, and nothing shows for what.",
                    PERCENT(shown->asleep / shown->ns));
    if (shown->unknown >= LEAST_SHARE * shown->ns && shown->unknown > 0)
        text_printf(text, " Neither the log nor a sample shows what ran in %s%s.",
                    PERCENT(shown->unknown / shown->ns), wall->recording ? "" : " of that time");
}

static void describe_part(const WallPart *part, Text *text) {
    static const char *const places[PHASE_COUNT] = {
        [PHASE_SETUP] = "of set-up",
        [PHASE_UNEXPLAINED] = "in calls that fit no pattern",
        [PHASE_PARTIAL] = "in passes that are cut short or have an impossible time",
        [PHASE_WARM_UP] = "in the warm-up of a later pattern or run",
        [PHASE_IDLE] = "between the passes after warm-up",
        [PHASE_EXIT] = "of exit"};
    text_printf(text, "%s ", DURATION(part->ns));
    if (part->pattern)
        text_printf(text, "in %s of %s", COUNTED(part->passes, "pass"), part->pattern->name);
    else
        text_add(text, places[part->phase]);
    if (part->phase == PHASE_IDLE && part->top_class != WALL_IDLE)
        text_printf(text, ", where the largest class is %s", wall_class_title(part->top_class));
}

static void describe_python(const Breakdown *shown, Text *text) {
    const WallRow *top = breakdown_top_row(shown, WALL_INTERPRETER, true);
    double ns = shown->by_class[WALL_INTERPRETER];
    if (!top || ns < LEAST_PYTHON_SHARE * shown->ns)
        return;
    const WallRow *own = shown->rows.items;
    while (own != ARRAY_END(shown->rows) && !own->is_own_code)
        own++;
    if (own != ARRAY_END(shown->rows) && shown->own_python >= ns / 10)
        text_join(
            text, " ",
            "Your own Python has %s of all the interpreter's time; its costliest function is %s, "
            "in %s.",
            PERCENT(shown->own_python / ns), own->name, own->library);
    else if (shown->named_python >= ns / 2)
        text_join(text, " ", "The interpreter's time is in libraries' Python, hardly in your own.");
    else if (shown->named_python == 0 && top->product && string_is(top->product, "Python"))
        text_join(text, " ",
                  "The Python functions have no names here. That takes a recording of Python 3.11 "
                  "to 3.15 that lasts a second or more, and the right to read its memory.");
}

void describe_wall_rest(const Wall *wall, Text *text) {
    const Pattern *other = NULL;
    size_t count = 0;
    for (const WallPart *part = wall->parts.items; wall->pattern && part != ARRAY_END(wall->parts);
         part++) {
        if (part->pattern == wall->pattern || count++ >= PARTS_NAMED)
            continue;
        text_add(text, count > 1 ? "; " : "The table leaves out a total of ");
        describe_part(part, text);
        other = other ? other : part->pattern;
    }
    if (count)
        text_add(text, count > PARTS_NAMED ? "; and less in other parts of the run." : ".");
    if (count && stream_worker_count(wall->structure->stream) > 1)
        text_add(text, " Such totals add up the time of all threads.");
    if (other)
        text_add(text, " --pattern NAME describes another pattern's passes.");
    describe_python(&wall->all, text);
}

static void print_classes(Page *page, const Wall *wall, double least_share) {
    PAGE_DESCRIBE(page, describe_wall, wall);
    ClassListing listing;
    table_print(page, classes_for_people(&listing, wall, least_share));
    PAGE_DESCRIBE(page, describe_wall_rest, wall);
    page_gap(page);
}

void wall_print_brief(Page *page, const Wall *wall) {
    print_classes(page, wall, LEAST_SHARE);
}

void wall_json(cJSON *object, const Wall *wall, size_t top) {
    json_add_ms(object, "wall_ms", wall->ns);
    json_add_percent(object, "named_pct", wall->seen);
    json_add_percent(object, "explained_pct",
                     isnan(wall->ns) ? NAN : breakdown_explained(wall_described(wall)));
    json_add_text(object, "pattern", wall->pattern ? wall->pattern->name : NULL);
    json_add_ms(object, "mean_ms", wall->pattern ? wall->pattern->figures.mean : NAN);
    json_add_number(object, "passes", wall->passes);
    json_add_number(object, "samples", wall->recording ? wall->all.samples : NAN);
    json_add_number(object, "lost_samples", wall->recording ? wall->recording->lost : NAN);
    ClassListing listing = {wall, wall->sums.count};
    json_add_table(object, "classes", TABLE(CLASSES, wall->sums.count, fill_class, &listing));
    json_add_table(object, "parts", TABLE(PARTS, wall->parts.count, fill_part, wall));
    json_add_table(object, "rows", rows_table(wall, top ? top : SIZE_MAX));
}

void describe_wall_basis(const Trace *trace, const Wall *wall, Text *text) {
    const Recording *recording = trace_recording(trace);
    size_t streams = wall->structure->profile->structures.count;
    size_t workers = stream_worker_count(wall->structure->stream);
    if (workers > 1)
        text_printf(text, "Totals add up the time of the %zu threads that ran the model. ",
                    workers);
    if (streams > 1)
        text_printf(text, "This is stream %s, the busiest of %zu. ", wall->structure->stream->name,
                    streams);
    if (!recording)
        text_add(text, "To name the time between the calls, record the program with dnnlens run.");
    else if (recording->settings.sampling == SAMPLING_OFF ||
             recording->settings.sampling == SAMPLING_REFUSED)
        text_printf(text, "This run has no samples: %s.",
                    recording->settings.sampling == SAMPLING_OFF ? "--no-samples was given"
                                                                 : "the OS refused them");
    else if (!wall->recording)
        text_add(text, "The samples are not used: the log's timestamps are not those of this run.");
    else
        text_printf(text, "Rows that are not logged rest on %s, %s.",
                    COUNTED(wall->all.samples, "sample"),
                    recording->most_weight > 1
                        ? FORMATTED("each of which stands for 1 to %u ms", recording->most_weight)
                        : "one per millisecond");
}

void wall_print(Page *page, const Trace *trace, const Wall *wall, size_t top) {
    if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(trace);
        wall_json(document, wall, top);
        json_write(page->out, document);
        return;
    }
    if (page_is_for_people(page))
        print_classes(page, wall, top ? 0 : LEAST_SHARE);
    if (wall->pattern && wall->parts.count > 1)
        page_text(page, "The rows below cover all %s of the %s.", DURATION(wall->all.ns),
                  scope_words(wall));
    Table table = rows_table(wall, top ? top : page_is_for_people(page) ? ROWS_SHOWN : SIZE_MAX);
    table_print(page, table);
    if (table.row_count < wall->all.rows.count)
        page_text(page, "and %s; --top all shows them",
                  COUNTED(wall->all.rows.count - table.row_count, "more row"));
    PAGE_DESCRIBE(page, describe_wall_basis, trace, wall);
}

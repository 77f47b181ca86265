#include "report/layers.h"

#include "report/layer_tables.h"
#include "report/layers_json.h"
#include "report/modules.h"
#include "report/overview.h"
#include "report/structure_text.h"
#include "report/workers.h"

// What fits on a screen or two.
enum {
    LAYERS_SHOWN = 12,
    SLOTS_SHOWN = 16,
    MODULES_SHOWN = 32,
    OUTSIDE_SHOWN = 6,
    STACKS_SHOWN = 4,
    PATTERNS_SHOWN = 2,
    WORKERS_SHOWN = 16,
    WORKERS_IN_BRIEF = 4,
    STREAMS_IN_BRIEF = 4
};

static const double LEAST_MODULE_SHARE = 0.01;

typedef struct {
    Page *page;
    const Structure *structure;
    size_t top;
    PartListing listing;
    bool shortened;
} Printing;

static void print_table(Printing *printing, const char *heading, Table table, size_t left_out) {
    Page *page = printing->page;
    if (!table.row_count)
        return;
    page_heading(page, INK_BOLD, heading, "");
    page->started = page->format == FORMAT_MARKDOWN;
    table_print(page, table);
    page->gap_due = page->format == FORMAT_MARKDOWN;
    if (left_out)
        page_text(page, "and %s", COUNTED(left_out, "more row"));
    page_gap(page);
    printing->shortened |= left_out > 0;
}

static void print_slots(Printing *printing, const Pattern *pattern, int32_t stack,
                        const char *heading, size_t most) {
    size_t left_out = list_slots(&printing->listing, printing->structure, pattern, stack,
                                 printing->top ? printing->top : most);
    print_table(printing, heading, slots_table(&printing->listing), left_out);
}

static size_t stack_rank(const Pattern *pattern, size_t stack) {
    size_t costlier = 0;
    for (size_t other = 0; other < pattern->outline->stacks.count; other++)
        costlier += pattern->stacks[other].wall.total > pattern->stacks[stack].wall.total;
    return costlier;
}

static void print_modules(Printing *printing, const Pattern *pattern) {
    const ModuleTree *tree = &pattern->modules;
    size_t top = printing->top;
    AUTO_FREE ModuleListing listing =
        list_modules(printing->structure->profile, tree, top ? top : MODULES_SHOWN,
                     top ? 0 : LEAST_MODULE_SHARE);
    print_table(printing,
                profile_text(printing->structure->profile, "%s, module by module: the mean of %s",
                             pattern->name, COUNTED(tree->passes, "pass")),
                modules_table(&listing), tree->rows.count - listing.rows.count);
}

static void print_steps(Printing *printing, const Pattern *pattern) {
    const Outline *outline = pattern->outline;
    size_t top = printing->top;
    bool several = printing->structure->patterns.count > 1;
    Label of = several ? label_printf(" of %s", pattern->name) : (Label){""};
    for (size_t s = 0; s < outline->stacks.count; s++) {
        Label heading =
            label_printf("One layer%s%s, op by op",
                         outline->stacks.count > 1 ? FORMATTED(" of stack %zu", s) : "", of.text);
        if (stack_rank(pattern, s) < (top ? top : STACKS_SHOWN))
            print_slots(printing, pattern, (int32_t)s, heading.text, SLOTS_SHOWN);
        else
            printing->shortened = true;
    }
    if (!outline->stacks.count)
        print_slots(printing, pattern, NO_STACK,
                    pattern_knows_passes(pattern) ? FORMATTED("A pass%s, op by op", of.text)
                                                  : "The log, op by op",
                    SLOTS_SHOWN);
    else if (top || pattern == printing->structure->main)
        print_slots(printing, pattern, NO_STACK, "Outside the layers, with shares of the pass",
                    OUTSIDE_SHOWN);
}

// Reported and inferred passes get the same tables. On one screen, the tree of modules stands in
// for the ops.
static void print_pattern(Printing *printing, const Pattern *pattern) {
    const Structure *structure = printing->structure;
    size_t stacks = pattern->outline->stacks.count;
    size_t top = printing->top;
    if (structure_has_spans(structure))
        print_modules(printing, pattern);
    if (top || !structure_has_spans(structure))
        print_steps(printing, pattern);
    if (!stacks || (!top && pattern != structure->main))
        return;
    printing->listing.parts.count = 0;
    list_parts(&printing->listing, structure, pattern, top ? top : stacks > 2 ? 0 : LAYERS_SHOWN);
    print_table(printing, "Median ms by layer and class. A stack is a series of equal layers",
                parts_table(&printing->listing, true), 0);
}

static void print_stream(Page *page, const Structure *structure, size_t top) {
    Printing printing = {page, structure, top,
                         .shortened = !top && structure_knows_passes(structure)};
    PAGE_DESCRIBE(page, describe_structure, structure);
    PAGE_DESCRIBE(page, describe_projection, structure, structure->main);
    page_gap(page);
    PAGE_DESCRIBE(page, describe_basis, structure);
    for (size_t i = 0; i < structure->ranked.count && i < STACKS_SHOWN; i++)
        PAGE_DESCRIBE(page, describe_stragglers, structure, structure->ranked.items[i]);

    Table table = latency_table(structure);
    if (table.row_count > 1 || !isnan(structure->main->figures.median))
        table_print(page, table);
    workers_print(page, structure, top ? top : WORKERS_SHOWN);
    if (structure->patterns.count)
        print_pattern(&printing, structure->main);
    for (size_t i = 0, shown = 1;
         i < structure->ranked.count && shown < (top ? top : PATTERNS_SHOWN); i++) {
        if (structure->ranked.items[i] != structure->main) {
            print_pattern(&printing, structure->ranked.items[i]);
            shown++;
        }
    }
    table = passes_table(structure);
    size_t left_out = table.row_count > top ? table.row_count - top : 0;
    table.row_count -= left_out;
    print_table(&printing, "Passes", table, left_out);
    if (printing.shortened && top != SIZE_MAX)
        page_text(page, "--top all shows every pattern, op, layer and pass.");
    free(printing.listing.parts.items);
}

void layers_print(Page *page, const Profile *profile, size_t top) {
    size_t count = profile->structures.count;
    if (page->format == FORMAT_JSON) {
        cJSON *document = overview_json(profile->trace);
        layers_json_in_full(document, profile);
        json_write(page->out, document);
        return;
    }
    AUTO_FREE PartListing listing = {0};
    for (size_t i = 0; page->format == FORMAT_CSV && i < count; i++) {
        const Structure *structure = &profile->structures.items[i];
        for (size_t rank = 0; rank < structure->ranked.count; rank++)
            list_parts(&listing, structure, structure->ranked.items[rank], SIZE_MAX);
    }
    Table table =
        page->format == FORMAT_CSV ? parts_table(&listing, false) : streams_table(profile);
    if (page->format == FORMAT_CSV || count > 1)
        table_print(page, table);
    // Many streams run one model, so the busiest stands for them all.
    bool all = top || count <= PATTERNS_SHOWN;
    for (size_t i = 0; page->format != FORMAT_CSV && i < count; i++) {
        if (!all && &profile->structures.items[i] != profile->main)
            continue;
        if (count > 1)
            page_heading(page, INK_NOTE,
                         FORMATTED("Stream %s", profile->structures.items[i].stream->name), "");
        print_stream(page, &profile->structures.items[i], top);
    }
}

void layers_print_brief(Page *page, const Profile *profile) {
    size_t count = profile->structures.count;
    Text text = {0};
    for (size_t i = 0; i < count && i < STREAMS_IN_BRIEF; i++) {
        if (count > 1)
            text_printf(&text, "Stream %s: ", profile->structures.items[i].stream->name);
        const Structure *structure = &profile->structures.items[i];
        describe_structure(structure, &text);
        if (structure->setup.ns > structure->stream->logged.ns / 10)
            text_printf(&text,
                        " Set-up is %s of the logged time; dnnlens ops --steady leaves it out.",
                        DURATION(structure->setup.ns));
        page_lines(page, &text);
        workers_print(page, structure, WORKERS_IN_BRIEF);
    }
    if (count > STREAMS_IN_BRIEF)
        page_text(page, "dnnlens layers compares all %zu streams.", count);
}

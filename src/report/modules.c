#include "report/modules.h"

#include "base/stats.h"
#include "report/samples.h"

enum {
    COL_MODULE,
    COL_TYPE,
    COL_DEPTH,
    COL_PART,
    COL_CALLS,
    COL_WALL,
    COL_SHARE,
    COL_LOGGED,
    COL_UNLOGGED,
    COL_SAMPLED,
    COL_MOSTLY
};

static const Column COLUMNS[] = {
    [COL_MODULE] = {"module", "MODULE", CELL_TEXT, ALWAYS, NULL},
    [COL_TYPE] = {"type", "TYPE", CELL_TEXT, 2, NULL},
    [COL_DEPTH] = {"depth", "", CELL_COUNT, HIDDEN, NULL},
    [COL_PART] = {"part", "", CELL_TEXT, HIDDEN, NULL},
    [COL_CALLS] = {"calls_per_pass", "CALLS", CELL_NUMBER, 4, NULL},
    [COL_WALL] = {"wall_ms", "WALL ms", CELL_MS, 8, NULL},
    [COL_SHARE] = {"share_pct", "SHARE", CELL_PERCENT, ALWAYS, NULL},
    [COL_LOGGED] = {"logged_ms", "LOGGED", CELL_MS, 5, NULL},
    [COL_UNLOGGED] = {"unlogged_ms", "UNLOGGED", CELL_MS, 3, NULL},
    [COL_SAMPLED] = {"sampled_ms", "", CELL_MS, HIDDEN, NULL},
    [COL_MOSTLY] = {"mostly", "TOP OP", CELL_TEXT, ALWAYS, NULL},
};

// A * that has stood for one number only is shown as that number.
static const char *short_name(const Profile *profile, const Module *module) {
    const char *own = module_own_label(&profile->trace->spans, module);
    size_t digits = 0;
    for (const char *end = strchr(module->first_name, '\0');
         end > module->first_name && is_digit(end[-1]); end--)
        digits++;
    return module->siblings == 1 && slice_ends(slice_of(own), "*")
               ? profile_text(profile, "%.*s%s", (int)strlen(own) - 1, own,
                              strchr(module->first_name, '\0') - digits)
               : own;
}

static void fill_module(const void *context, size_t index, Row *row) {
    const ModuleListing *listing = context;
    const ModuleRow *own = listing->rows.items[index];
    row->depth = own->module->depth + own->own;
    row_text(row, COL_MODULE, own->module->label);
    row_text(row, COL_TYPE, own->own ? "" : own->module->type);
    row_number(row, COL_DEPTH, (double)row->depth);
    row_text(row, COL_PART, own->own ? "own" : "whole");
    row_number(row, COL_CALLS, own->calls);
    row_number(row, COL_WALL, own->wall);
    row_number(row, COL_SHARE, own->share);
    row_number(row, COL_LOGGED, own->logged);
    row_number(row, COL_UNLOGGED, own->unlogged);
    row_number(row, COL_SAMPLED, own->sampled);
    row_label(row, COL_MOSTLY, own->top_op ? op_bin_label(own->top_op) : mix_label(own->samples));
    if (!row->for_people)
        return;
    row_text(row, COL_MODULE,
             own->own ? "(its own code)" : short_name(listing->profile, own->module));
    row_label(row, COL_CALLS, own->own ? (Label){""} : label_printf("%.4g", own->calls));
    if (own->logged == 0)
        row_text(row, COL_LOGGED, "");
}

ModuleListing list_modules(const Profile *profile, const ModuleTree *tree, size_t most,
                           double least_share) {
    ModuleListing listing = {profile, tree, {0}};
    size_t count = tree->rows.count;
    double *times = alloc_zeroed(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = module_row_time(&tree->rows.items[i]);
    double least = count ? least_share * times[0] : 0;
    if (count > most)
        least =
            fmax(least, stats_quantile(times, count, (double)(count - most) / (double)(count - 1)));
    // A module takes no less than any within it, so the rows that stay are still a tree.
    for (size_t i = 0; i < count && listing.rows.count < most; i++) {
        if (least <= 0 || module_row_time(&tree->rows.items[i]) >= least)
            ARRAY_PUSH(listing.rows, &tree->rows.items[i]);
    }
    free(times);
    return listing;
}

Table modules_table(const ModuleListing *listing) {
    return (Table){COLUMNS, COUNT_OF(COLUMNS), listing->rows.count, fill_module,
                   .context = listing};
}

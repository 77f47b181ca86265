#include "report/modules.h"

#include "base/stats.h"
#include "report/samples.h"

#define MODULES(COLUMN)                                                                            \
    COLUMN(module, "MODULE", TEXT, ALWAYS, name)                                                   \
    COLUMN(type, "TYPE", TEXT, 2, own->own ? "" : own->module->type)                               \
    COLUMN(depth, "", COUNT, HIDDEN, row->depth)                                                   \
    COLUMN(part, "", TEXT, HIDDEN, own->own ? "own" : "whole")                                     \
    COLUMN(calls_per_pass, "CALLS", NUMBER, 4, own->calls)                                         \
    COLUMN(wall_ms, "MEAN ms", MS, 8, own->wall)                                                   \
    COLUMN(share_pct, "SHARE", PERCENT, ALWAYS, own->share)                                        \
    COLUMN(logged_ms, "LOGGED", MS, 5, own->logged)                                                \
    COLUMN(unlogged_ms, "UNLOGGED", MS, 3, own->unlogged)                                          \
    COLUMN(sampled_ms, "", MS, HIDDEN, own->sampled)                                               \
    COLUMN(mostly, "TOP OP", LABEL, ALWAYS,                                                        \
           own->top_op ? op_bin_label(own->top_op) : mix_label(own->samples))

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
    const char *name = !row->for_people ? own->module->label
                       : own->own       ? "(its own code)"
                                        : short_name(listing->profile, own->module);
    MODULES(FILL_COLUMN)
    row_show(row, true, "calls_per_pass",
             own->own ? (Label){""} : label_printf("%.4g", own->calls));
    row_blank(row, own->logged == 0, "logged_ms");
}

ModuleListing list_modules(const Profile *profile, const ModuleTree *tree, size_t most,
                           double least_share) {
    ModuleListing listing = {.profile = profile};
    size_t count = tree->rows.count;
    AUTO_FREE double *times = alloc_zeroed(count, sizeof *times);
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
    return listing;
}

Table modules_table(const ModuleListing *listing) {
    return TABLE(MODULES, listing->rows.count, fill_module, listing);
}

#include "cli/commands.h"
#include "cli/runs.h"
#include "report/diff.h"
#include "report/diff_text.h"
#include "report/export/html.h"

static int compare_runs(const Options *options, const Snapshots *runs, Page *page) {
    bool pooled = runs[BEFORE].count > 1 || runs[AFTER].count > 1;
    Snapshot pools[SIDES] = {0};
    for (int side = BEFORE; pooled && side < SIDES; side++)
        pools[side] = snapshot_pool(&runs[side], options->operands.items[side]);
    Diff diff =
        diff_new(pooled ? &pools[BEFORE] : runs[BEFORE].items,
                 pooled ? &pools[AFTER] : runs[AFTER].items, &options->by, options->threshold);
    if (page->format == FORMAT_HTML)
        html_write_diff(page->out, &diff);
    else
        diff_print(page, &diff, options->top);
    bool tripped = options->fail_on_regression && diff.regression.where != REGRESSION_NONE;
    if (tripped)
        console_say("regression: %s is slower", diff_regression_name(&diff));
    else if (options->fail_on_regression && diff.logged.verdict == VERDICT_TOO_FEW)
        console_say("too few samples to find a regression: %s",
                    diff.standard.by_run ? "the sides need 4 runs between them"
                                         : "each run needs 3 passes or calls after warm-up");
    else if (options->fail_on_regression && diff.wall.verdict == VERDICT_TOO_FEW)
        console_say("the gate judged the logged calls alone; the time between them needs "
                    "timestamps, and passes or the same ops in both runs");
    diff_free(&diff);
    snapshot_free(&pools[BEFORE]);
    snapshot_free(&pools[AFTER]);
    return tripped ? EXIT_GATE : EXIT_DONE;
}

int command_diff(const Options *options, Page *page) {
    char *const *paths = options->operands.items;
    if (options->operands.count != SIDES)
        return TROUBLE("diff takes two files or folders, BEFORE and AFTER: logs, or reports saved "
                       "by dnnlens ops --format json");
    if (string_is(paths[BEFORE], "-") && string_is(paths[AFTER], "-"))
        return TROUBLE("only one side can be standard input");
    Snapshots runs[SIDES] = {0};
    int status = EXIT_DONE;
    for (int side = BEFORE; side < SIDES && status != EXIT_TROUBLE; side++) {
        int own = runs_load(&runs[side], options, paths[side]);
        status = own > status ? own : status;
    }
    if (status == EXIT_DONE)
        status = compare_runs(options, runs, page);
    else if (status == EXIT_NOTHING && page->format == FORMAT_JSON)
        compare_runs(options, runs, page);
    snapshots_free(&runs[BEFORE]);
    snapshots_free(&runs[AFTER]);
    return status;
}

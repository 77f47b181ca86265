#include "cli/commands.h"
#include "cli/runs.h"
#include "report/diff.h"
#include "report/diff_text.h"
#include "report/export/html.h"

static int compare(const Options *options, const Snapshot *before, const Snapshot *after,
                   Page *page) {
    Diff diff = diff_new(before, after, &options->by, options->threshold);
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
                                         : "each run needs 3 steady passes or calls");
    else if (options->fail_on_regression && diff.wall.verdict == VERDICT_TOO_FEW)
        console_say("the gate judged the logged calls alone; the time between them needs "
                    "timestamps, and passes or the same ops in both runs");
    diff_free(&diff);
    return tripped ? EXIT_GATE : EXIT_DONE;
}

static int compare_runs(const Options *options, const Snapshots *runs, Page *page) {
    if (runs[BEFORE].count == 1 && runs[AFTER].count == 1)
        return compare(options, runs[BEFORE].items, runs[AFTER].items, page);
    Snapshot before = snapshot_pool(&runs[BEFORE], options->operands.items[BEFORE]);
    Snapshot after = snapshot_pool(&runs[AFTER], options->operands.items[AFTER]);
    int status = compare(options, &before, &after, page);
    snapshot_free(&before);
    snapshot_free(&after);
    return status;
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

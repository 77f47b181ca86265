#include "cli/commands.h"
#include "report/ops.h"

// Data formats hold every column, so they need the passes too.
static bool needs_passes(const Options *options, const Page *page) {
    bool hinted = options->layers || options->config || options->pass_marker || options->pattern;
    return options->steady || options->match || key_list_has(&options->by, KEY_CLASS) ||
           key_list_has_places(&options->by) ||
           ops_columns_need_passes(&options->columns, options->sort) ||
           (!options->columns.count && (hinted || !page_is_for_people(page)));
}

static void warn_if_no_steady_state(const Profile *profile) {
    FOR_EACH (structure, profile->structures) {
        if (structure->main->outline->basis == BASIS_NONE)
            console_say(
                "%s: its passes are unknown, so --steady cannot tell warm-up from the rest and "
                "keeps every call",
                structure->stream->name);
    }
}

static int report_ops(Session *session, Page *page) {
    const Options *options = session->options;
    const Trace *trace = session->trace;
    if (session_explain_silence(session, page) && page_is_for_people(page))
        return EXIT_NOTHING;
    const Profile *profile = session_profile(session);
    if (options->steady)
        warn_if_no_steady_state(profile);
    AUTO(op_rows_free)
    OpRows groups =
        op_rows_new(profile, &(OpsQuery){options->by, session->match,
                                         options->steady ? SCOPE_STEADY : SCOPE_ALL, false});
    bool is_baseline = page->format == FORMAT_JSON && !options->by.count &&
                       !options->columns.count && !options->match && !options->steady &&
                       (!options->top || options->top == SIZE_MAX);
    AUTO(snapshot_free)
    Snapshot snapshot = is_baseline ? snapshot_from_profile(profile, &options->by) : (Snapshot){0};
    OpsReport report = {
        .profile = profile,
        .groups = &groups,
        .by = options->by,
        .columns = options->columns,
        .top = options->top,
        .sort_column = options->sort,
        .sort_reversed = options->reverse,
        .steady_only = options->steady,
        .snapshot = is_baseline ? &snapshot : NULL,
    };
    ops_sort(&report);
    if (!error_is_set(trace->failure))
        ops_print(page, &report);
    if (trace_has_calls(trace) && !groups.rows.count && !error_is_set(trace->failure))
        console_say(options->match ? "no op matches --match" : "no pass comes after warm-up");
    int status = groups.rows.count ? EXIT_DONE : EXIT_NOTHING;

    return status;
}

int command_ops(const Options *options, Page *page) {
    return session_report(options, needs_passes(options, page), report_ops, page);
}

#include "cli/commands.h"
#include "report/diff.h"
#include "report/export/html.h"
#include "report/saved.h"

enum { OPENING = 4096, MAX_REPORT = 256 * 1024 * 1024 };

// A log or a saved report. Either can come through a pipe, so its first bytes decide.
typedef struct {
    Session session;
    Document document;
    enum { SIDE_UNDECIDED, SIDE_LOG, SIDE_REPORT, SIDE_TOO_LARGE } type;
    Profile profile;
} Side;

// A log can begin with a brace too, when the program prints JSON.
static bool looks_like_report(Slice opening, const char *name) {
    slice_skip(&opening, "\xef\xbb\xbf");
    opening = slice_trim(opening, " \t\r\n");
    return slice_starts(opening, "{") &&
           (slice_find(opening, "\"format_version\"") || slice_find(opening, "\"baseline\"") ||
            strstr(name, ".json"));
}

// The parser passes over a report's opening, which holds no record.
static bool sort_bytes(void *context, Slice bytes) {
    Side *side = context;
    Text *text = &side->document.text;
    if (side->type == SIDE_UNDECIDED || side->type == SIDE_REPORT)
        text_append(text, bytes);
    if (side->type == SIDE_UNDECIDED)
        side->type = looks_like_report(text_slice(text), side->document.name) ? SIDE_REPORT
                     : text->length >= OPENING                                ? SIDE_LOG
                                                                              : SIDE_UNDECIDED;
    if (text->length > MAX_REPORT)
        side->type = SIDE_TOO_LARGE;
    return side->type <= SIDE_LOG;
}

static bool read_saved(Side *side, const KeyList *by, Error *error) {
    const char *name = side->document.name;
    if (side->type == SIDE_TOO_LARGE)
        return FAIL(error, "%s: a saved report can be 256 MiB at most", name);
    for (Key key = KEY_COUNT; key < CALL_KEY_COUNT; key++) {
        if (key_list_has(by, key))
            return FAIL(error, "%s: --by %.*s needs logs; a saved report has no %.*ss", name,
                        SLICE_ARGS(key_name(key)), SLICE_ARGS(key_name(key)));
    }
    return document_parse(&side->document, error) &&
           profile_from_document(&side->profile, &side->document, error);
}

static int load_side(Side *side, const Options *options, const char *path) {
    Session *session = &side->session;
    side->document.name = path;
    if (!session_begin(session, options, true))
        return EXIT_TROUBLE;
    session->tap = sort_bytes;
    session->tap_context = side;
    if (!session_read_file(session, path) || session->cut_short || session->interrupted)
        return EXIT_TROUBLE;
    Error error = {0};
    if (side->type >= SIDE_REPORT && !read_saved(side, &options->by, &error))
        return TROUBLE("%s", error.message);
    if (side->type < SIDE_REPORT) {
        session_warn(session);
        if (!session_check_keys(session))
            return EXIT_TROUBLE;
        side->profile =
            profile_from_workload(session_workload(session), session_usage(session), &options->by);
    }
    if (side->type >= SIDE_REPORT ? side->profile.entries.count : trace_has_calls(session->trace))
        return EXIT_DONE;
    console_say("%s has no calls to compare; dnnlens doctor gives the likely reasons", path);
    return EXIT_NOTHING;
}

static int compare(const Options *options, const Side *sides, Page *page) {
    Diff diff =
        diff_new(&sides[BEFORE].profile, &sides[AFTER].profile, &options->by, options->threshold);
    if (page->format == FORMAT_HTML)
        html_write_diff(page->out, &diff);
    else
        diff_print(page, &diff, options->top);
    bool tripped = options->fail_on_regression && diff.regression;
    if (tripped)
        console_say("regression: %s is slower", diff.regression);
    else if (options->fail_on_regression && diff.logged.verdict == VERDICT_TOO_FEW)
        console_say(
            "too few samples to find a regression: each run needs 3 steady passes or calls");
    else if (options->fail_on_regression && diff.wall.verdict == VERDICT_TOO_FEW)
        console_say("the gate judged the logged calls alone; the time between them needs "
                    "timestamps, and passes or the same ops in both runs");
    diff_free(&diff);
    return tripped ? EXIT_GATE : EXIT_DONE;
}

int command_diff(const Options *options, Page *page) {
    char *const *paths = options->operands.items;
    if (options->operands.count != SIDES)
        return TROUBLE("diff takes two files, BEFORE and AFTER: logs, or reports saved by dnnlens "
                       "ops --format json");
    if (string_is(paths[BEFORE], "-") && string_is(paths[AFTER], "-"))
        return TROUBLE("only one side can be standard input");
    Side sides[SIDES] = {0};
    int status = EXIT_DONE;
    size_t loaded = 0;
    for (; loaded < SIDES && status != EXIT_TROUBLE; loaded++) {
        int own = load_side(&sides[loaded], options, paths[loaded]);
        status = own > status ? own : status;
    }
    if (status == EXIT_DONE)
        status = compare(options, sides, page);
    else if (status == EXIT_NOTHING && page->format == FORMAT_JSON)
        compare(options, sides, page);
    while (loaded-- > 0) {
        profile_free(&sides[loaded].profile);
        document_free(&sides[loaded].document);
        status = session_end(&sides[loaded].session, status);
    }
    return status;
}

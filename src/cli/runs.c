#include "cli/runs.h"

#include <dirent.h>
#include <sys/param.h>

#include "analysis/diff/saved_report.h"
#include "cli/console.h"

enum { OPENING = 4096, MAX_REPORT = 256 * 1024 * 1024 };

// A log or a saved report. Either can come through a pipe, so its first bytes decide.
typedef struct {
    Session session;
    Document document;
    enum { INPUT_IS_UNDECIDED, INPUT_IS_LOG, INPUT_IS_REPORT, INPUT_IS_TOO_LARGE } type;
    Snapshot snapshot;
} Input;

// A log can begin with a brace too, when the program prints JSON.
static bool looks_like_report(Slice opening, const char *name) {
    slice_skip(&opening, "\xef\xbb\xbf");
    opening = slice_trim(opening, " \t\r\n");
    return slice_starts(opening, "{") &&
           (slice_find(opening, "\"format_version\"") || slice_find(opening, "\"baseline\"") ||
            strstr(name, ".json"));
}

static bool is_report(const Input *input) {
    return input->type == INPUT_IS_REPORT || input->type == INPUT_IS_TOO_LARGE;
}

// The parser passes over a report's opening, which holds no record.
static bool sort_bytes(void *context, Slice bytes) {
    Input *input = context;
    Text *text = &input->document.text;
    if (input->type == INPUT_IS_UNDECIDED || input->type == INPUT_IS_REPORT)
        text_append(text, bytes);
    if (input->type == INPUT_IS_UNDECIDED)
        input->type = looks_like_report(text_slice(text), input->document.name) ? INPUT_IS_REPORT
                      : text->length >= OPENING                                 ? INPUT_IS_LOG
                                                : INPUT_IS_UNDECIDED;
    if (text->length > MAX_REPORT)
        input->type = INPUT_IS_TOO_LARGE;
    return !is_report(input);
}

static bool read_saved(Input *input, const KeyList *by, Error *error) {
    const char *name = input->document.name;
    if (input->type == INPUT_IS_TOO_LARGE)
        return FAIL(error, "%s: a saved report can be 256 MiB at most", name);
    for (Key key = (Key)OP_KEY_COUNT; key < KEY_COUNT; key++) {
        if (key_list_has(by, key))
            return FAIL(error, "%s: --by %.*s needs logs; a saved report has no %.*ss", name,
                        SLICE_ARGS(key_name(key)), SLICE_ARGS(key_name(key)));
    }
    return document_parse(&input->document, error) &&
           snapshot_from_document(&input->snapshot, &input->document, error);
}

Snapshot runs_take_snapshot(Session *session) {
    Snapshot snapshot = snapshot_from_profile(session_profile(session), &session->options->by);
    snapshot_adopt(&snapshot, session->trace);
    return snapshot;
}

static int read_input(Input *input, const Options *options, const char *path) {
    Session *session = &input->session;
    input->document.name = path;
    if (!session_begin(session, options, true))
        return EXIT_TROUBLE;
    session->tap = sort_bytes;
    session->tap_context = input;
    if (!session_read_file(session, path) || session->cut_short || session->interrupted)
        return EXIT_TROUBLE;
    Error error = {0};
    if (is_report(input) && !read_saved(input, &options->by, &error))
        return TROUBLE("%s", error.message);
    if (!is_report(input)) {
        session_warn(session);
        if (!session_check_keys(session))
            return EXIT_TROUBLE;
        input->snapshot = runs_take_snapshot(session);
    }
    if (input->snapshot.entries.count)
        return EXIT_DONE;
    console_say("%s has no calls to compare; dnnlens doctor gives the likely reasons", path);
    return EXIT_NOTHING;
}

static int load_file(Snapshots *runs, const Options *options, const char *path) {
    Input input = {0};
    int status = read_input(&input, options, path);
    ARRAY_PUSH(*runs, input.snapshot);
    document_free(&input.document);
    return session_end(&input.session, status);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

int runs_load(Snapshots *runs, const Options *options, const char *path) {
    struct dirent **entries = NULL;
    int count = string_is(path, "-") ? -1 : scandir(path, &entries, is_visible, versionsort);
    if (count < 0)
        return load_file(runs, options, path);
    int status = count ? EXIT_DONE : TROUBLE("the folder %s holds no run", path);
    for (int i = 0; i < count; i++) {
        Text file = {0};
        text_printf(&file, "%s%s%s", path, slice_ends(slice_of(path), "/") ? "" : "/",
                    entries[i]->d_name);
        int own = status == EXIT_TROUBLE ? status : load_file(runs, options, file.data);
        status = MAX(status, own);
        text_free(&file);
        free(entries[i]);
    }
    free(entries);
    return status;
}

#include "cli/runs.h"

#include <dirent.h>
#include <sys/param.h>

#include "analysis/diff/saved_report.h"
#include "cli/console.h"

enum { OPENING = 4096, MAX_REPORT = 256 * 1024 * 1024 };

// A log or a saved report. Either can come through a pipe, so its first bytes decide.
typedef struct {
    Document document; // its text is all of a report, or the opening of a log
    bool is_report;
} Input;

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
    Input *input = context;
    Text *text = &input->document.text;
    if (input->is_report ? text->length <= MAX_REPORT : text->length < OPENING) {
        text_append(text, bytes);
        input->is_report =
            input->is_report || looks_like_report(text_slice(text), input->document.name);
    }
    return !input->is_report;
}

static bool read_saved(Snapshot *snapshot, Document *document, const KeyList *by) {
    if (document->text.length > MAX_REPORT)
        return REFUSE("%s: a saved report can be 256 MiB at most", document->name);
    for (Key key = (Key)OP_KEY_COUNT; key < KEY_COUNT; key++) {
        if (key_list_has(by, key))
            return REFUSE("%s: --by %.*s needs logs; a saved report has no %.*ss", document->name,
                          SLICE_ARGS(key_name(key)), SLICE_ARGS(key_name(key)));
    }
    Error error = {0};
    return (document_parse(document, &error) &&
            snapshot_from_document(snapshot, document, &error)) ||
           REFUSE("%s", error.message);
}

Snapshot runs_take_snapshot(Session *session) {
    Snapshot snapshot = snapshot_from_profile(session_profile(session), &session->options->by);
    snapshot_adopt(&snapshot, session->trace);
    return snapshot;
}

static int load_file(Snapshots *runs, const Options *options, const char *path) {
    Input input = {.document.name = path};
    Snapshot snapshot = {0};
    Session session;
    bool good = session_begin(&session, options, true);
    session.tap = sort_bytes;
    session.tap_context = &input;
    good = good && session_read_file(&session, path) && !session.cut_short && !session.interrupted;
    if (good && input.is_report) {
        good = read_saved(&snapshot, &input.document, &options->by);
    } else if (good) {
        session_warn(&session);
        good = session_check_keys(&session);
        snapshot = good ? runs_take_snapshot(&session) : snapshot;
    }
    if (good && !snapshot.entries.count)
        console_say("%s has no calls to compare; dnnlens doctor gives the likely reasons", path);
    ARRAY_PUSH(*runs, snapshot);
    document_free(&input.document);
    return session_end(&session, !good                    ? EXIT_TROUBLE
                                 : snapshot.entries.count ? EXIT_DONE
                                                          : EXIT_NOTHING);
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
        AutoText file = {0};
        text_printf(&file, "%s%s%s", path, slice_ends(slice_of(path), "/") ? "" : "/",
                    entries[i]->d_name);
        int own = status == EXIT_TROUBLE ? status : load_file(runs, options, file.data);
        status = MAX(status, own);
        free(entries[i]);
    }
    free(entries);
    return status;
}

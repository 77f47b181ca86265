#include <unistd.h>

#include "cli/commands.h"
#include "cli/machines.h"
#include "cli/output.h"
#include "record/capture.h"
#include "record/hook.h"

// A program must be able to finish, even when its log can no longer be read.
static void record(void *context, Slice bytes) {
    Session *session = context;
    if (!error_is_set(session->trace->failure))
        builder_feed(session->builder, bytes);
}

static void tick(void *context, Slice shown) {
    Session *session = context;
    // A program that takes the whole screen needs the bottom lines too.
    if (slice_find(shown, "\033[?1049h")) {
        live_end(&session->live);
        session->live.enabled = false;
    }
    live_update(&session->live, session->trace, session->builder, (ReadProgress){0});
}

static void warn(void *context, const char *message) {
    (void)context;
    console_say("%s", message);
}

static Outcome trace_program(Session *session, FILE *log, const Page *page) {
    const Options *options = session->options;
    // The program's own lines would spoil a document.
    FILE *screen = page_is_for_people(page) ? stdout : stderr;
    Error error = {0};
    builder_begin_file(session->builder, "the program's output");
    session->live = live_begin();
    Text hook = {0};
    Outcome outcome = {.status = EXIT_TROUBLE};
    if (!options->modules || hook_install(&hook, &error))
        outcome = capture_run(&(Capture){options->operands.items, !options->no_samples,
                                         fileno(screen), log, session, record, tick, .warn = warn},
                              &error);
    hook_remove(&hook);
    live_end(&session->live);
    builder_end_file(session->builder, outcome.signal ? INPUT_BROKEN : INPUT_WHOLE);
    if (outcome.mid_line)
        fputc('\n', screen);
    if (!outcome.started)
        console_say("%s", error.message);
    else if (outcome.signal && !outcome.screen_closed)
        console_say(
            "the program was killed by signal %d (%s); the report covers what it did until then",
            outcome.signal, strsignal(outcome.signal));
    return outcome;
}

int command_run(const Options *options, Page *page) {
    if (!options->operands.count)
        return TROUBLE("run needs a command: dnnlens run -- python model.py");
    Session session;
    Output log = {0};
    Machine machine;
    if (!session_begin(&session, options, true) ||
        (options->machine && !machines_choose(&machine, options, NULL)) ||
        (options->output && !output_open(&log, options->output)))
        return session_end(&session, EXIT_TROUBLE);
    Outcome outcome = trace_program(&session, log.file, page);
    bool good = outcome.started && !error_is_set(session.trace->failure);
    bool saved = !log.file || output_close(&log, outcome.started);
    if (good && !outcome.screen_closed) {
        session_warn(&session);
        session_check_pattern(&session); // the run is not lost to a wrong name
        if (options->modules && !session.trace->spans.modules.count)
            console_say("--modules: no PyTorch module was called, or Python ignored PYTHONPATH, as "
                        "with -E, -I or -S");
        page->started = page_is_for_people(page) && isatty(STDOUT_FILENO);
        page_gap(page);
        good = report_summary(&session, page) != EXIT_TROUBLE;
    }
    int own_status = session_end(&session, good && saved ? EXIT_DONE : EXIT_TROUBLE);
    return outcome.status ? outcome.status : own_status;
}

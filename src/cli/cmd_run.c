#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/machines.h"
#include "cli/output.h"
#include "parse/chatter.h"

typedef struct {
    FILE *log; // or NULL
    FILE *screen;
    Chatter chatter;
    Text own;
    bool mid_line;
} Passing;

static void pass_on(Passing *passing) {
    if (passing->own.length) {
        fwrite(passing->own.data, 1, passing->own.length, passing->screen);
        fflush(passing->screen);
        passing->mid_line = !slice_ends(text_slice(&passing->own), "\n");
        text_truncate(&passing->own, 0);
    }
}

static bool tee(void *context, Slice bytes) {
    Passing *passing = context;
    if (passing->log)
        fwrite(bytes.data, 1, bytes.length, passing->log);
    chatter_filter(&passing->chatter, bytes, &passing->own);
    pass_on(passing);
    return true;
}

// Returns whether the log could be read.
static bool trace_program(Session *session, Child *child, FILE *log, Page *page) {
    // The program's own lines would spoil a document.
    Passing passing = {.log = log, .screen = page_is_for_people(page) ? stdout : stderr};
    session->tap = tee;
    session->tap_context = &passing;
    bool good = session_read_child(session, child);
    chatter_finish(&passing.chatter, &passing.own);
    pass_on(&passing);
    if (passing.mid_line)
        fputc('\n', passing.screen);
    text_free(&passing.own);
    session->tap_context = NULL;
    // After a second Ctrl-C the user wants the report, not to wait.
    if (session->interrupted && !child_has_ended(child))
        kill(child->id, SIGKILL);
    child_finish(child);
    if (child->signal)
        console_say(
            "the program was killed by signal %d (%s); the report covers what it did until then",
            child->signal, strsignal(child->signal));
    return good;
}

int command_run(const Options *options, Page *page) {
    if (!options->operands.count)
        return TROUBLE("run needs a command: dnnlens run -- python model.py");
    Session session;
    Error error = {0};
    Output log = {0};
    Child child = {0};
    Machine machine;
    if (!session_begin(&session, options, true) ||
        (options->machine && !machines_choose(&machine, options, NULL)))
        return session_end(&session, EXIT_TROUBLE);
    if (options->output && !output_open(&log, options->output, &error))
        return session_end(&session, TROUBLE("%s", error.message));
    bool started = child_start(&child, options->operands.items, &error);
    if (!started)
        console_say("%s", error.message);
    bool good = started && trace_program(&session, &child, log.file, page);
    bool saved = !log.file || output_close(&log, started, &error);
    if (!saved)
        console_say("%s", error.message);
    if (good) {
        session_warn(&session);
        page->started = page_is_for_people(page) && isatty(STDOUT_FILENO);
        page_gap(page);
        good = summarize(&session, page) != EXIT_TROUBLE;
    }
    int own_status = session_end(&session, good && saved ? EXIT_DONE : EXIT_TROUBLE);
    return child.status ? child.status : own_status;
}

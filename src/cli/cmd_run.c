#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/machines.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "record/recorder.h"

enum { DEFAULT_MAX_MIB = 2048 };

// A program must be able to finish, even when its log can no longer be read.
static void record(void *context, Slice bytes) {
    Session *session = context;
    if (!error_is_set(session->trace->failure))
        builder_feed(session->builder, bytes);
}

static void warn(void *context, const char *message) {
    (void)context;
    console_say("%s", message);
}

static void report(Session *session, Page *page, Outcome outcome) {
    const Options *options = session->options;
    if (outcome.signal)
        console_say(
            "the program was killed by signal %d (%s); the report covers what it did until then",
            outcome.signal, strsignal(outcome.signal));
    session_warn(session);
    session_check_pattern(session); // the run is not lost to a wrong name
    if (options->modules && !session->trace->spans.modules.count)
        console_say("--modules: no PyTorch module was called, or Python ignored PYTHONPATH, as "
                    "with -E, -I or -S");
    page->started = page_is_for_people(page) && isatty(fileno(page->out));
    page_gap(page);
    report_summary(session, page);
}

// Writes the log and the report as soon as the recording ends, and then waits for the program.
static Outcome record_and_report(Session *session, Output *log, Output *page_file, Page *page) {
    const Options *options = session->options;
    // The program's own lines would spoil a document.
    FILE *screen = page_is_for_people(page) ? stdout : stderr;
    uint64_t most_mib = options->max_size ? options->max_size : DEFAULT_MAX_MIB;
    RecordOptions recording = {options->operands.items,
                               !options->no_samples,
                               options->modules,
                               options->report ? NO_RELAY : fileno(screen),
                               false,
                               options->delay * NS_PER_S,
                               options->duration * NS_PER_S,
                               log->file ? most_mib << 20 : 0,
                               log->file,
                               session,
                               record,
                               NULL,
                               warn};
    Error error = {0};
    builder_begin_file(session->builder, "the program's output");
    Recorder *recorder = recorder_run(&recording, &error);
    Outcome outcome = recorder_outcome(recorder);
    // Signals are still passed on to a program that goes on.
    if (outcome.ended || !outcome.started)
        outcome = recorder_finish(recorder);
    builder_end_file(session->builder, outcome.signal ? INPUT_BROKEN : INPUT_WHOLE);
    if (log->file)
        output_close(log, outcome.started);
    if (outcome.mid_line && !outcome.screen_failure)
        fputc('\n', screen);
    bool reports = outcome.started && outcome.screen_failure != EPIPE &&
                   !error_is_set(session->trace->failure);
    if (!outcome.started)
        console_say("%s", error.message);
    if (reports)
        report(session, page, outcome);
    if (page_file->file)
        output_close(page_file, reports);
    fflush(stdout);
    session_end(session, EXIT_DONE);
    if (outcome.ended || !outcome.started)
        return outcome;
    console_say("the recording has ended, and the program goes on");
    return recorder_finish(recorder);
}

int command_run(const Options *options, Page *page) {
    if (options->pid)
        return TROUBLE(
            "logging cannot be turned on in a running process: oneDNN and MKL read their "
            "variables once, and our library must be loaded at the start. Restart it as: "
            "dnnlens run --report FILE --delay SECONDS --duration SECONDS -- COMMAND");
    if (!options->operands.count)
        return TROUBLE("run needs a command: dnnlens run -- python model.py");
    if (options->report && options->output && string_is(options->report, options->output))
        return TROUBLE("--report and -o name the same file");
    Session session;
    Output log = {0};
    Output page_file = {0};
    Machine machine;
    if (!session_begin(&session, options, true) ||
        (options->machine && !machines_choose(&machine, options, NULL)) ||
        (options->output && !output_open(&log, options->output)))
        return session_end(&session, EXIT_TROUBLE);
    if (options->report && !output_open(&page_file, options->report)) {
        if (log.file)
            output_close(&log, false);
        return session_end(&session, EXIT_TROUBLE);
    }
    Page own_page = page_file.file ? console_page(page_file.file, page->format) : *page;
    Outcome outcome = record_and_report(&session, &log, &page_file, &own_page);
    // A shell ends its loop only when the command itself dies of Ctrl-C.
    if (outcome.signal && outcome.signal == outcome.interruption)
        signals_die_of(outcome.signal);
    if (!outcome.screen_failure || outcome.screen_failure == EPIPE)
        return outcome.status;
    console_say("cannot write the program's output: %s", strerror(outcome.screen_failure));
    return outcome.status ? outcome.status : EXIT_TROUBLE;
}

#include "cli/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "cli/console.h"
#include "cli/signals.h"
#include "record/recorder.h"

enum { TAIL_BYTES = 4096, TAIL_LINES = 15 };

bool trials_begin(Trials *trials, const Options *options) {
    Session session;
    bool good = session_begin(&session, options, false);
    session_end(&session, EXIT_DONE);
    *trials = (Trials){options, .live = live_begin()};
    signals_begin_reading();
    return good;
}

static void tick(void *context) {
    Trials *trials = context;
    live_progress(&trials->live, trials->done, trials->caption.text);
}

static void warn(void *context, const char *message) {
    Trials *trials = context;
    if (!trials->warned)
        console_say("%s", message);
    trials->warned = true;
}

static void add_last_lines(Text *output, Slice text) {
    text = slice_trim(text, "\r\n");
    size_t start = text.length;
    for (int lines = 0; start && (lines += text.data[start - 1] == '\n') < TAIL_LINES;)
        start--;
    for (text = slice_after(text, start); text.length;) {
        text_append_printable(output, slice_trim(slice_take(&text, '\n'), "\r"));
        text_add(output, "\n");
    }
}

static void tell_of_failure(Trial *trial, int output) {
    char tail[TAIL_BYTES];
    ssize_t count =
        pread(output, tail, sizeof tail, MAX(0, lseek(output, 0, SEEK_END) - TAIL_BYTES));
    add_last_lines(&trial->output, (Slice){tail, (size_t)MAX(count, 0)});
    console_say("%s failed with status %d%s", trial->name, trial->status,
                trial->output.length ? ". Its output ended:" : ", and printed nothing");
    for (Slice rest = text_slice(&trial->output); rest.length;) {
        Slice line = slice_take(&rest, '\n');
        fprintf(stderr, "    %.*s\n", SLICE_ARGS(line));
    }
}

static TrialEnd record_program(Trials *trials, Trial *trial, FILE *log, int output) {
    Error error = {0};
    RecordOptions recording = {trial->program,
                               !trials->options->no_samples,
                               trials->options->modules,
                               output,
                               true,
                               .log = log,
                               .context = trials,
                               .tick = tick,
                               .warn = warn};
    Outcome outcome = recorder_finish(recorder_run(&recording, &error));
    live_end(&trials->live);
    trials->live.next_draw_ns = 0;
    trial->ns = outcome.ns;
    trial->status = outcome.interruption ? 0 : outcome.status;
    if (!outcome.started)
        console_say("%s", error.message);
    else if (trial->status)
        tell_of_failure(trial, output);
    return outcome.interruption || signals_interrupted() ? TRIAL_INTERRUPTED
           : trial->status                               ? TRIAL_FAILED
                                                         : TRIAL_DONE;
}

static TrialEnd read_log(const Trials *trials, const Trial *trial, FILE *log, Session *session) {
    if (fflush(log) != 0 || ferror(log) || lseek(fileno(log), 0, SEEK_SET) != 0) {
        console_say("cannot write the log of %s: %s", trial->name, strerror(errno));
        return TRIAL_TROUBLE;
    }
    bool good =
        session_begin(session, trials->options, true) &&
        session_read_descriptor(session, fileno(log), trial->path ? trial->path : trial->name);
    TrialEnd end = !good ? TRIAL_TROUBLE : session->interrupted ? TRIAL_INTERRUPTED : TRIAL_DONE;
    signals_begin_reading();
    if (end != TRIAL_DONE)
        session_end(session, EXIT_DONE);
    return end;
}

TrialEnd trial_run(Trials *trials, Trial *trial, Session *session) {
    if (signals_interrupted())
        return TRIAL_INTERRUPTED;
    int file = trial->path ? open(trial->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                           : temporary_file();
    int output = file < 0 ? -1 : temporary_file();
    if (output < 0)
        console_say("cannot write %s: %s",
                    file < 0 && trial->path ? trial->path : temporary_folder(), strerror(errno));
    if (file < 0)
        return TRIAL_TROUBLE;
    FILE *log = alloc_checked(fdopen(file, "w"));
    TrialEnd end = output < 0 ? TRIAL_TROUBLE : record_program(trials, trial, log, output);
    if (output >= 0)
        close(output);
    if (end == TRIAL_DONE)
        end = read_log(trials, trial, log, session);
    fclose(log);
    if (end != TRIAL_DONE && trial->path)
        unlink(trial->path);
    return end;
}

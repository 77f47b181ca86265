#include "cli/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/temporary.h"
#include "cli/console.h"
#include "cli/signals.h"

enum { TAIL_BYTES = 4096, TAIL_LINES = 15 };

static const double FIRST_TURN_NS = 200e6;

bool trials_begin(Trials *trials, const Options *options) {
    Session session;
    bool good = session_begin(&session, options, false);
    session_end(&session, EXIT_DONE);
    *trials = (Trials){options, .live = live_begin(), .turn_ns = FIRST_TURN_NS};
    signals_begin_reading();
    return good;
}

void trials_show_progress(Trials *trials) {
    if (!trials->is_quiet)
        live_progress(&trials->live, trials->done, trials->caption.text);
}

static void tick(void *context) {
    trials_show_progress(context);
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

void trial_record(Trials *trials, Trial *trial) {
    RecordOptions recording = {trial->program,
                               !trials->options->no_samples,
                               trials->options->modules,
                               trial->output_file,
                               true,
                               .log = trial->log,
                               .context = trials,
                               .tick = tick,
                               .warn = warn};
    trial->result.outcome = recorder_finish(recorder_run(&recording, &trial->result.error));
}

static TrialEnd judge_outcome(Trials *trials, Trial *trial) {
    const Outcome *outcome = &trial->result.outcome;
    live_end(&trials->live);
    trials->live.next_draw_ns = 0;
    if (outcome->interruption || signals_interrupted())
        return TRIAL_INTERRUPTED;
    trial->status = outcome->status || outcome->started ? outcome->status : EXIT_TROUBLE;
    if (!outcome->started)
        console_say("%s", error_is_set(&trial->result.error) ? trial->result.error.message
                                                             : "a recorder was killed");
    else if (trial->status)
        tell_of_failure(trial, trial->output_file);
    return trial->status ? TRIAL_FAILED : TRIAL_DONE;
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

bool trial_open(Trial *trial) {
    int file = trial->path ? open(trial->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                           : temporary_file();
    trial->output_file = file < 0 ? -1 : temporary_file();
    if (trial->output_file < 0)
        console_say("cannot write %s: %s",
                    file < 0 && trial->path ? trial->path : temporary_folder(), strerror(errno));
    trial->log = file < 0 ? NULL : alloc_checked(fdopen(file, "w"));
    if (trial->log && trial->output_file < 0)
        trial_abandon(trial);
    return trial->output_file >= 0;
}

static void close_files(Trial *trial) {
    if (trial->output_file >= 0)
        close(trial->output_file);
    fclose(trial->log);
}

void trial_abandon(Trial *trial) {
    close_files(trial);
    if (trial->path)
        unlink(trial->path);
}

TrialEnd trial_finish(Trials *trials, Trial *trial, Session *session) {
    TrialEnd end = judge_outcome(trials, trial);
    end = end == TRIAL_DONE ? read_log(trials, trial, trial->log, session) : end;
    (end == TRIAL_DONE ? close_files : trial_abandon)(trial);
    return end;
}

TrialEnd trial_run(Trials *trials, Trial *trial, Session *session) {
    if (signals_interrupted())
        return TRIAL_INTERRUPTED;
    if (!trial_open(trial))
        return TRIAL_TROUBLE;
    trial_record(trials, trial);
    return trial_finish(trials, trial, session);
}

// How much of the program the log shows.
#include <ctype.h>

#include "doctor/causes.h"
#include "doctor/checks.h"

static void explain_silence(const Exam *exam) {
    CITE(exam, "%s read, and none is a oneDNN or MKL record, not even a header",
         COUNTED(exam->trace->lines, "line"));
    ADVISE(
        exam,
        "The likely reasons:\n"
        "1. The variable did not reach the library. Set DNNL_VERBOSE=1 before the program starts: "
        "it is read once, values such as true enable nothing, and ONEDNN_VERBOSE=0 overrides "
        "it.\n"
        "2. The log went elsewhere. It is written to the C standard output, which 2> and Python's "
        "own redirection miss.\n"
        "3. Nothing called oneDNN, as with an f32 MLP in PyTorch, or the library was built without "
        "verbose mode.\n"
        "This sets the variables unless you have, reads the right stream, and shows where the time "
        "went instead:\n  dnnlens run -- YOUR COMMAND");
    explain_absence(exam, ALL_CLASSES);
}

// `run` has read the right stream, and knows what the variables were.
static void explain_recorded_silence(const Exam *exam, const RunStart *settings) {
    if (!exam_logged_all(exam)) {
        CITE(exam, "the program ran with ONEDNN_VERBOSE=%.*s and MKL_VERBOSE=%.*s",
             SLICE_ARGS(settings->onednn_setting), SLICE_ARGS(settings->mkl_setting));
        ADVISE(exam, "dnnlens run keeps a value that you have set, under any spelling. "
                     "To log the calls, unset the variable or make it 1.");
        return;
    }
    CITE(exam,
         "logging was on, and there was no call of oneDNN, nor a gemm or gemv call of a BLAS");
    if (!prove_absence(exam, CLASS_MATMUL) && !prove_absence(exam, CLASS_CONVOLUTION))
        ADVISE(exam,
               "The program called neither, cleared its environment, or has a "
               "oneDNN built without verbose mode.%s",
               exam->options->wall ? " dnnlens wall lists what it ran." : "");
}

void check_no_records(Exam *exam) {
    const Trace *trace = exam->trace;
    if (trace_has_calls(trace) ||
        (trace->damaged > 1 && trace->untimed_ops.count == trace->damaged))
        return;
    const Breakdown *work = exam_sampled(exam);
    bool is_explained =
        work && !trace->damaged && breakdown_explained(work) >= SHARE(EXPLAINED_PCT);
    exam_report(exam, is_explained ? SEVERITY_NOTE : SEVERITY_ERROR, NAN,
                "the log has no executed call%s",
                is_explained ? ", but the samples show what ran" : "");
    for (Foreign kind = 0; kind < FOREIGN_COUNT; kind++) {
        if (trace->foreign[kind].line) {
            CITE(exam, "%s is in a format that dnnlens does not read",
                 trace_where(trace, trace->foreign[kind]).text);
            ADVISE(exam, "%c%s.", toupper((unsigned char)*foreign_advice(kind)),
                   foreign_advice(kind) + 1);
            return;
        }
    }
    if (trace->is_excerpt && trace_op_count(trace)) {
        CITE(exam, "it has calls, but none between --from and --until");
        ADVISE(exam, "Check the two expressions, and that the program flushes those lines.");
        return;
    }
    const char *version = trace->environment.fields[HEADER_VERSION];
    const char *filter = trace->environment.fields[HEADER_FILTER];
    if (version)
        CITE(exam,
             "the header of oneDNN %s is there, so the library was loaded and can "
             "write to this stream",
             version);
    if (trace->created.calls)
        CITE(exam, "%s created", COUNTED(trace->created.calls, "primitive"));
    if (trace->messages.count)
        CITE(exam, "%s: the first of its diagnostic lines: %s",
             trace_where(trace, trace->messages.items[0].first_seen).text,
             trace->messages.items[0].text);
    if (trace->damaged)
        CITE(exam, "%s: the first of %s: %s", trace_where(trace, trace->damage[0].spot).text,
             COUNTED(trace->damaged, "damaged record"), trace->damage[0].reason);

    if (!exam->finding->evidence.length && trace_recording(trace))
        explain_recorded_silence(exam, &trace_recording(trace)->settings);
    else if (!exam->finding->evidence.length)
        explain_silence(exam);
    else if (trace->damaged)
        ADVISE(exam,
               "Records are there but cannot be read. Save the log straight to a file, rather than "
               "copying it from a terminal:\n  dnnlens run -o run.log -- YOUR COMMAND");
    else if (filter)
        explain_absence(exam, ALL_CLASSES);
    else if (exam_logged_all(exam))
        ADVISE(exam, "Calls were being logged, so the program stopped or fell back "
                     "before it ran a primitive.");
    else
        ADVISE(exam, "Either the program stopped before it ran a primitive, or executions are "
                     "not being logged: errors print even with the variable unset, and values "
                     "such as dispatch or profile_create leave executions out. Use "
                     "DNNL_VERBOSE=1, or:\n  dnnlens run -- YOUR COMMAND");
}

static void name_largest_gaps(const Exam *exam) {
    Suspects gaps = {0};
    for (size_t id = 0; id < trace_op_count(exam->trace); id++) {
        const OpUsage *usage = &exam->usage->ops[id];
        // One stall is no recurring cost.
        bool stalled = usage->steady.count >= 3 && usage->gaps.longest > usage->gaps.total / 2;
        if (usage->gaps.longest > 0)
            suspects_add(&gaps, trace_op(exam->trace, id),
                         (Tally){usage->steady.count,
                                 usage->gaps.total - (stalled ? usage->gaps.longest : 0)});
    }
    FOR_EACH (suspect, gaps) {
        const Op *op = suspect->op;
        const OpUsage *usage = &exam->usage->ops[op->id];
        if (usage->gaps.is_spread)
            CITE(exam,
                 "%s in all between %s and the timestamp before it; calls without one "
                 "lie in between, so the log cannot tell where",
                 DURATION(usage->gaps.total), op_label(op).text);
        else
            CITE(exam, "%s in all before %s; the longest, %s, is at %s, after %s",
                 DURATION(usage->gaps.total), op_label(op).text, DURATION(usage->gaps.longest),
                 trace_where(exam->trace, (Spot){usage->gap_file, usage->gaps.line}).text,
                 op_label(usage->gaps.after).text);
    }
    if (!gaps.ops)
        CITE(exam, "the timestamps cover %s", DURATION(trace_elapsed(exam->trace)));
}

// Creations between the steady calls are gaps too, but not unexplained ones.
static double steady_creation_ns(const Exam *exam) {
    double ns = 0;
    for (size_t id = 0; id < exam->trace->creations.count; id++) {
        const OpCreations *creations = &exam->trace->creations.items[id];
        ns += (double)creations->all.ns *
              or_zero(ratio((double)exam_steady(exam, id).calls,
                            (double)trace_op_logged(exam->trace, id).calls));
    }
    return ns;
}

void check_unlogged_time(Exam *exam) {
    const Usage *usage = exam->usage;
    const Breakdown *work = exam_sampled(exam);
    double gaps =
        (double)usage->steady_gaps * (work ? or_zero(ratio(work->unknown, work->gaps)) : 1);
    double creating = fmin(gaps, steady_creation_ns(exam));
    double unexplained = gaps - creating;
    if (isnan(trace_elapsed(exam->trace)) ||
        unexplained < fmax(UNLOGGED_LEAST_MS * 1e6,
                           UNLOGGED_US_PER_CALL * 1e3 * (double)usage->steady.calls) ||
        unexplained < SHARE(UNLOGGED_NOTE_PCT) * (double)usage->steady_wall)
        return;
    double share = gaps / (double)usage->steady_wall;
    exam_report(exam, share >= SHARE(UNLOGGED_WARNING_PCT) ? SEVERITY_WARNING : SEVERITY_NOTE, gaps,
                "%s of the time after warm-up lies between the logged calls",
                stake_label(gaps, share).text);
    name_largest_gaps(exam);
    if (creating > 0.05 * gaps)
        CITE(exam, "about %s of it is primitive creation", DURATION(creating));
    if (trace_recording(exam->trace))
        ADVISE(exam,
               "This is the framework's own kernels, its overhead, or waiting for input. "
               "Only samples can tell which, and this run has %s; dnnlens wall says why.",
               work ? "too few" : "none");
}

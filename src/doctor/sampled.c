// What only samples can show: costs outside the ops.
#include "doctor/checks.h"

// Fewer samples give no share worth quoting.
static const double FEWEST_SAMPLES = 100;

// The program's working time, or NAN when its samples cannot divide it.
static double working_ns(const Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    return work && work->samples >= FEWEST_SAMPLES ? work->ns : NAN;
}

static void cite_top_row(const Exam *exam, unsigned wall_class) {
    const Breakdown *work = exam_sampled(exam);
    const WallRow *row = breakdown_top_row(work, wall_class, true);
    if (row)
        CITE(exam, "%s: %s in all, of which %s is %s", wall_class_name(wall_class),
             stake_label(work->unlogged[wall_class], work->unlogged[wall_class] / work->ns).text,
             DURATION(row->ns), row->name);
}

// Starting any program is mostly these costs, so they count only where start-up is left out.
static bool report_cost(Exam *exam, Severity severity, double ns, double least_pct,
                        const char *what) {
    if (!(ns >= SHARE(least_pct) * working_ns(exam)) || exam->options->wall->scope == SCOPE_ALL)
        return false;
    exam_report(exam, severity, ns, "%s of the working time %s",
                stake_label(ns, ns / working_ns(exam)).text, what);
    return true;
}

void check_page_faults(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    if (!work)
        return;
    double ns = work->faults;
    FOR_EACH (row, work->rows)
        ns += row->wall_class == WALL_MEMORY && row->library ? row->ns : 0;
    if (work->faults < ns / 3 || !report_cost(exam, SEVERITY_WARNING, ns, FAULT_PCT,
                                              "gets memory from the kernel and gives it back"))
        return;
    CITE(exam, "page faults take %s after warm-up, those within logged calls included",
         DURATION(work->faults));
    const Recording *recording = exam->options->wall->recording;
    if (recording->has_exit)
        CITE(exam, "the whole run had %s", COUNTED(recording->exit.faults, "page fault"));
}

// Threads that take turns on a CPU all seem to work, so samples can miss what the header shows.
void check_cpu_contention(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    const Recording *recording = trace_recording(exam->trace);
    double ns = isnan(working_ns(exam)) ? NAN : work->preempted_between + work->preempted_within;
    double team =
        recording && exam->trace->threads.count && thread_recording(exam->trace->threads.items[0])
            ? trace_team_size(exam->trace)
            : NAN;
    bool waits = ns >= SHARE(CONTENTION_PCT) * working_ns(exam);
    if (!recording || !(waits || team > recording->settings.cpus))
        return;
    double cpus = recording->settings.cpus;
    if (waits)
        exam_report(
            exam, SEVERITY_WARNING, ns,
            "the program waited for a CPU for %s of the working time between the logged "
            "calls, and for %s more within them",
            stake_label(work->preempted_between, work->preempted_between / working_ns(exam)).text,
            DURATION(work->preempted_within));
    else
        exam_report(exam, SEVERITY_WARNING, NAN, "the program has more threads than CPUs");
    double threads =
        fmax(team, recording->exit.most_threads > 0 ? recording->exit.most_threads : NAN);
    CITE(exam, "it could use %s, and had up to %s ready to run", COUNTED(cpus, "CPU"),
         COUNTED(threads, "thread"));
    if (threads > cpus)
        ADVISE(exam,
               "Give it as many threads as there are CPUs, or fewer for "
               "each of several processes:\n"
               "  OMP_NUM_THREADS=%.0f",
               cpus);
    else if (threads <= cpus)
        ADVISE(exam, "Other programs, or a container's CPU quota, took the time. Stop them or "
                     "pin this one to free CPUs "
                     "with taskset, and record it again: every time in this log is inflated.");
}

void check_framework_overhead(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    double ns = work ? work->by_class[WALL_INTERPRETER] + work->by_class[WALL_FRAMEWORK] : NAN;
    if (!report_cost(exam, SEVERITY_WARNING, ns, FRAMEWORK_PCT,
                     "is in the interpreter and the framework, not in kernels"))
        return;
    cite_top_row(exam, WALL_INTERPRETER);
    cite_top_row(exam, WALL_FRAMEWORK);
    if (exam_is_pytorch(exam))
        ADVISE(exam, "The ops are too small to outweigh the cost of calling them. Use a "
                     "larger batch, or compile the model:\n"
                     "  model = torch.compile(model)");
}

void check_logging_cost(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    if (work && report_cost(exam, SEVERITY_NOTE, work->by_class[WALL_LOGGING], LOGGING_PCT,
                            "is the logging itself, which a normal run does not have"))
        cite_top_row(exam, WALL_LOGGING);
}

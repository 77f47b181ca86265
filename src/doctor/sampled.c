// What only samples can show: costs outside the ops.
#include "doctor/checks.h"

static void cite_top_row(const Exam *exam, unsigned wall_class) {
    const Breakdown *work = exam_sampled(exam);
    const WallRow *row = breakdown_top_row(work, wall_class, true);
    if (row)
        CITE(exam, "%s: %s in all, of which %s is %s", wall_class_title(wall_class),
             stake_label(work->unlogged[wall_class], work->unlogged[wall_class] / work->ns).text,
             DURATION(row->ns), row->name);
}

// Starting any program is mostly these costs, so they count only where start-up is left out.
static bool report_cost(Exam *exam, Severity severity, double ns, double least_pct,
                        const char *what) {
    if (!(ns >= SHARE(least_pct) * exam_working_ns(exam)) ||
        exam->options->wall->scope == SCOPE_ALL)
        return false;
    exam_report(exam, severity, ns, "%s of the time after warm-up %s",
                stake_label(ns, ns / exam_working_ns(exam)).text, what);
    return true;
}

void check_page_faults(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    if (!work)
        return;
    double ns = work->faults;
    FOR_EACH (row, work->rows)
        ns += row->wall_class == WALL_MEMORY && row->library ? row->ns : 0;
    if (work->faults < ns / 3 ||
        !report_cost(exam, SEVERITY_WARNING, ns, FAULT_PCT,
                     "goes to getting memory from the OS and giving it back"))
        return;
    CITE(exam, "page faults take %s after warm-up, those within logged calls included",
         DURATION(work->faults));
    const Recording *recording = exam->options->wall->recording;
    if (recording->has_exit)
        CITE(exam, "the whole run had %s", COUNTED(recording->exit.faults, "page fault"));
}

void check_framework_overhead(Exam *exam) {
    const Breakdown *work = exam_sampled(exam);
    double ns = work ? work->by_class[WALL_INTERPRETER] + work->by_class[WALL_FRAMEWORK] : NAN;
    if (!report_cost(exam, SEVERITY_WARNING, ns, FRAMEWORK_PCT,
                     "is in the interpreter and the framework, not in kernels"))
        return;
    cite_top_row(exam, WALL_INTERPRETER);
    cite_top_row(exam, WALL_FRAMEWORK);
    if (work->own_python > ns / 2)
        ADVISE(
            exam,
            "Most of it is your own Python, which compiling the model or a larger batch will not "
            "shorten. dnnlens wall lists those functions.");
    else if (exam_is_pytorch(exam))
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

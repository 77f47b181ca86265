// Threads and processes that hold each other up.
#include "analysis/workers.h"
#include "doctor/checks.h"
#include "model/cost.h"

// The CPUs and the threads that want them. What the log does not tell is NAN.
typedef struct {
    double cpus;
    double team;    // of each caller
    double callers; // threads that ran the model at once, on average
    double waited;  // for a CPU, as a share of the time after warm-up
} Demand;

// oneDNN's header is printed once, perhaps before the program chose its threads. A BLAS says it for
// each call.
static double team_size(const Trace *trace) {
    int64_t alone = 0;
    int64_t in_team = 0;
    FOR_EACH_OP (op, trace)
        *(op->is.one_thread ? &alone : &in_team) +=
            op->is.blas && op_is_product(op) ? trace_op_logged(trace, op->id).ns : 0;
    return alone > 10 * in_team ? 1 : trace_team_size(trace);
}

static Demand demand_of(const Exam *exam) {
    const Structure *structure = exam->profile->main;
    const Recording *recording = trace_recording(exam->trace);
    const Breakdown *work = exam_sampled(exam);
    bool is_this_run = exam->trace->threads.count && stream_recording(structure->stream);
    return (Demand){
        recording ? recording_cpus(recording) : NAN, is_this_run ? team_size(exam->trace) : NAN,
        round(structure->threads_at_once),
        work ? (work->preempted_between + work->preempted_within) / exam_working_ns(exam) : NAN};
}

// A large pool that serves one request at a time wants no more than one team's CPUs.
static bool is_oversubscribed(Demand demand) {
    return demand.callers > 1 &&
           demand.callers * fmax(1, demand.team) >= OVERSUBSCRIBED * demand.cpus &&
           !(demand.waited < SHARE(CONTENTION_PCT));
}

static void cite_cpus(const Exam *exam, const char *more) {
    const RunStart *settings = &trace_recording(exam->trace)->settings;
    if (settings->quota < settings->cpus)
        CITE(exam, "its cgroup's quota is worth %g of its %s%s", settings->quota,
             COUNTED(settings->cpus, "CPU"), more);
    else
        CITE(exam, "it could use %s%s", COUNTED(settings->cpus, "CPU"), more);
}

void check_oversubscription(Exam *exam) {
    Demand demand = demand_of(exam);
    if (!is_oversubscribed(demand))
        return;
    double team = fmax(1, demand.team);
    double cpus = fmax(1, floor(demand.cpus));
    double waited = demand.waited * exam_working_ns(exam);
    exam_report(exam, SEVERITY_WARNING, waited,
                "about %.0f threads run the model at once%s, so they want %.0f CPUs, and the "
                "program has %g",
                demand.callers,
                team > 1 ? FORMATTED(", each with an OpenMP team of %.0f", team) : "",
                demand.callers * team, demand.cpus);
    if (!isnan(waited))
        CITE(exam, "they waited for a CPU for %s, of which %s is within the logged calls",
             DURATION(waited), DURATION(exam_sampled(exam)->preempted_within));
    cite_cpus(exam, "");
    double share = fmax(1, floor(cpus / demand.callers));
    if (share < team)
        ADVISE(exam,
               "Divide the CPUs among them. Set this for the whole program, or call "
               "torch.set_num_threads(%.0f) in each process:\n  OMP_NUM_THREADS=%.0f",
               share, share);
    if (demand.callers > cpus)
        ADVISE(exam,
               "Let at most %.0f run the model at once in all processes together, with fewer "
               "workers, a smaller pool or a "
               "semaphore. More only make each pass longer; the others then wait in a queue.",
               cpus);
}

// Threads that take turns on a CPU all seem to work, so samples can miss what the header shows.
void check_cpu_contention(Exam *exam) {
    Demand demand = demand_of(exam);
    const Breakdown *work = exam_sampled(exam);
    const Recording *recording = trace_recording(exam->trace);
    bool waits = demand.waited >= SHARE(CONTENTION_PCT);
    if (!recording || !(waits || demand.team > ceil(demand.cpus)) || is_oversubscribed(demand))
        return;
    if (waits) {
        exam_report(exam, SEVERITY_WARNING, demand.waited * work->ns,
                    "the program waited for a CPU for %s of the time after warm-up",
                    stake_label(demand.waited * work->ns, demand.waited).text);
        if (work->preempted_within > 0)
            CITE(exam,
                 "%s of that counts in the times of the logged calls, and %s lies between them",
                 DURATION(work->preempted_within),
                 stake_label(work->preempted_between, work->preempted_between / work->ns).text);
    } else {
        exam_report(exam, SEVERITY_WARNING, NAN, "the program has more threads than CPUs");
    }
    double ready =
        fmax(demand.team, recording->exit.most_threads > 0 ? recording->exit.most_threads : NAN);
    cite_cpus(exam, FORMATTED(", and had up to %s ready to run", COUNTED(ready, "thread")));
    double share = fmax(1, floor(demand.cpus / fmax(1, demand.callers)));
    if (demand.team > share)
        ADVISE(exam,
               "Give it as many threads as there are CPUs, or fewer for each of several "
               "processes:\n  OMP_NUM_THREADS=%.0f",
               share);
    else if (ready > demand.cpus)
        ADVISE(exam, "This log cannot tell whether its own threads or other programs took the "
                     "CPUs. If the wait stays on an otherwise idle machine, use fewer workers, for "
                     "the model or for loading data, or a smaller thread pool.");
    else
        ADVISE(exam, "Other programs, or a container's CPU quota, took the time. Stop them or "
                     "pin this one to free CPUs with taskset, and record it again: every time in "
                     "this log is inflated.");
}

static double own_work(const Worker *worker) {
    return worker->cycle - worker->communication - worker->data - worker->without_cpu;
}

static void report_stalls(Exam *exam, const Worker *slow, const Worker *other, double wait) {
    exam_report(exam, SEVERITY_NOTE, wait * other->passes,
                "%s held the other ranks up in a few steps, for about %s in all",
                process_label(slow->process).text, DURATION(wait * other->passes));
    CITE(exam, "the median pass of %s takes %s, and the mean %s",
         process_label(other->process).text,
         DURATION(worker_median_pass(exam->profile->main, other)), DURATION(other->mean));
    ADVISE(exam, "Look for work that only this rank does now and then, such as a checkpoint or an "
                 "evaluation. dnnlens layers lists the slow passes.");
}

void check_straggler(Exam *exam) {
    AUTO(workers_free) Workers workers = workers_new(exam->profile->main);
    const Worker *other = NULL;
    const Worker *slow = isnan(exam_working_ns(exam)) ? NULL : workers_straggler(&workers, &other);
    double wait = slow ? other->communication - slow->communication : NAN;
    if (!slow || wait < SHARE(STRAGGLER_PCT) * other->cycle)
        return;
    if (other->mean - worker_median_pass(exam->profile->main, other) > wait / 2) {
        report_stalls(exam, slow, other, wait);
        return;
    }
    exam_report(exam, SEVERITY_WARNING, wait * other->passes,
                "%s holds the other ranks up for %s of each step",
                process_label(slow->process).text, stake_label(wait, wait / other->cycle).text);
    CITE(exam, "per step, it spends %s in communication, and %s spends %s",
         DURATION(slow->communication), process_label(other->process).text,
         DURATION(other->communication));
    const struct {
        const char *what;
        double slow, other;
        const char *remedy;
    } causes[] = {
        {"loading data", slow->data, other->data,
         "Its data comes more slowly than the others'. Compare the ranks' shards and storage, and "
         "load ahead with the DataLoader's num_workers."},
        {"waiting for a CPU", slow->without_cpu, other->without_cpu,
         "It shares its CPUs with more work than the others do. Pin each rank to CPUs of its own."},
        {"on everything else", own_work(slow), own_work(other),
         "It has more to do, does it more slowly, or waits for something. dnnlens ops --by process "
         "shows whether that is in its ops, as with longer inputs. Without --modules, loading data "
         "counts here too."}};
    size_t chief = 0;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i].slow - causes[i].other >= wait / 10)
            CITE(exam, "it spends %s %s, against %s", DURATION(causes[i].slow), causes[i].what,
                 DURATION(causes[i].other));
        chief =
            causes[i].slow - causes[i].other > causes[chief].slow - causes[chief].other ? i : chief;
    }
    ADVISE(exam, "%s", causes[chief].remedy);
}

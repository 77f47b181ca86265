// What a rule can look at, and how it reports.
#pragma once

#include "base/stats.h"
#include "doctor/doctor.h"

// A time that findings are a share of.
typedef struct {
    double ns;     // without stalls, which must not decide whether there is a finding
    double logged; // with them, as the tables have it
    const char *name;
} Whole;

struct Exam {
    const Trace *trace;
    const Profile *profile;
    const Usage *usage;
    const DoctorOptions *options;
    const Contents *contents;
    Diagnosis *diagnosis;
    Isa isa;      // the header's
    Whole steady; // the logged time that exam_steady() and exam_working() cover
    Whole working;
    uint32_t warned;  // a bit for each earlier rule that found a warning, silenced or not
    const Rule *rule; // being checked
    Finding *finding; // its latest, or NULL
};

enum { SUSPECTS_NAMED = 3 };

// Ops that a rule objects to. A zeroed one is empty.
typedef struct {
    Tally all;
    size_t ops;
    struct {
        const Op *op;
        Tally tally;
    } items[SUSPECTS_NAMED]; // the worst
    size_t count;
} Suspects;

void suspects_add(Suspects *suspects, const Op *op, Tally tally);

// Begins a finding. Without a remedy of its own it gets its rule's.
__attribute__((format(printf, 4, 5))) void exam_report(Exam *exam, Severity severity, double ns,
                                                       const char *title, ...);

// The same if the suspects take `least_pct` of the whole, with the title "12.3 ms (45.6%) of WHOLE
// WHAT". Returns whether they do.
bool exam_blame(Exam *exam, Severity severity, const Suspects *suspects, Whole whole,
                double least_pct, const char *what);

// These add a line to the finding.
#define CITE(exam, ...) add_line(&(exam)->finding->evidence, __VA_ARGS__)
#define ADVISE(exam, ...) add_line(&(exam)->finding->remedy, __VA_ARGS__)
__attribute__((format(printf, 2, 3))) void add_line(Text *text, const char *format, ...);

// Whether an earlier rule with one of these ids, which have blanks between them, has warned.
bool exam_warns_of(const Exam *exam, const char *ids);

void exam_cite_suspects(const Exam *exam, const Suspects *suspects);
void exam_cite_isa(const Exam *exam);

// Where an op is first used in earnest: "line 12, in layers.*.mlp".
const char *exam_where(const Exam *exam, const Op *op);

// Whether the log has calls after warm-up, and none of them is this op's.
bool exam_only_at_first(const Exam *exam, size_t op);

static inline bool exam_is_pytorch(const Exam *exam) {
    return exam->contents->framework == FRAMEWORK_PYTORCH ||
           exam->contents->framework == FRAMEWORK_IPEX;
}

// The time after warm-up, if there are samples to divide it; else NULL.
static inline const Breakdown *exam_sampled(const Exam *exam) {
    return exam->options->wall ? &exam->options->wall->work : NULL;
}

// Its length, or NAN when the samples are too few to divide it.
double exam_working_ns(const Exam *exam);

// Whether `run` recorded the program with both logs on.
bool exam_logged_all(const Exam *exam);

// `tally` holds calls of `times`. Where a few stalls are a third of their time, it is what the
// calls would have taken at the median, since advice must rest on what recurs. So are those below.
Tally exam_without_stalls(Tally tally, const Sketch *times);

Tally exam_steady(const Exam *exam, size_t op);

// All of an op's calls but those of set-up. Nested ones count.
Tally exam_working(const Exam *exam, size_t op);

// The same with its stalls.
Tally exam_after_setup(const Exam *exam, size_t op);

double whole_share(Whole whole, int64_t ns);

// "12.3 ms (45.6%)"
Label stake_label(double ns, double share);

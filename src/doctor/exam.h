// What a rule can look at, and how it reports.
#pragma once

#include "base/stats.h"
#include "doctor/doctor.h"

struct Exam {
    const Trace *trace;
    const Profile *profile;
    const Usage *usage;
    const DoctorOptions *options;
    const Contents *contents;
    const uint8_t *purposes; // a ReorderPurpose by op
    Diagnosis *diagnosis;
    const Rule *rule; // being checked
};

enum { SUSPECTS_NAMED = 3 };

// Ops that a rule objects to. A zeroed one is empty.
typedef struct {
    Tally all;
    size_t ops;
    struct {
        const Op *op;
        Tally tally;
    } worst[SUSPECTS_NAMED];
} Suspects;

void suspects_add(Suspects *suspects, const Op *op, Tally tally);

// The finding is valid until the next one is made. Without a remedy of its own it gets its rule's.
__attribute__((format(printf, 4, 5))) Finding *exam_report(Exam *exam, Severity severity, double ns,
                                                           const char *title, ...);
__attribute__((format(printf, 2, 3))) void finding_evidence(Finding *finding, const char *format,
                                                            ...);
__attribute__((format(printf, 2, 3))) void finding_remedy(Finding *finding, const char *format,
                                                          ...);

// Adds a line of evidence for each of the worst suspects.
void finding_name_suspects(Finding *finding, const Exam *exam, const Suspects *suspects);

// Where an op is first used in earnest: "line 12, in layers.*.mlp".
const char *exam_where(const Exam *exam, const Op *op);

static inline bool exam_is_pytorch(const Exam *exam) {
    return exam->contents->framework == FRAMEWORK_PYTORCH ||
           exam->contents->framework == FRAMEWORK_IPEX;
}

// The working time, if there are samples to divide it; else NULL.
static inline const Breakdown *exam_sampled(const Exam *exam) {
    return exam->options->wall ? &exam->options->wall->work : NULL;
}

// Whether `run` recorded the program with both logs on.
bool exam_logged_all(const Exam *exam);

// `tally` holds calls of `times`. Where a few stalls are a third of their time, it is what the
// calls would have taken at the median, since advice must rest on what recurs. So are those below.
Tally exam_without_stalls(Tally tally, const Sketch *times);

Tally exam_steady(const Exam *exam, size_t op);

// All of an op's calls but those of set-up. Nested ones count.
Tally exam_working(const Exam *exam, size_t op);

// Fractions of the logged time that those two cover.
double exam_steady_share(const Exam *exam, int64_t ns);
double exam_working_share(const Exam *exam, int64_t ns);

// "12.3 ms (45.6%)"
Label stake_label(double ns, double share);

// The findings engine: runs every rule over a workload, and ranks what they find.
#pragma once

#include "analysis/contents/hidden.h"
#include "analysis/losses.h"
#include "analysis/wall.h"

typedef enum { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR } Severity;
#define SEVERITY_NAMES "note warning error"

// Makes glibc keep freed memory. It is a remedy, and a setting that tune tries.
#define KEEP_MEMORY "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4294967295"

typedef struct Exam Exam;

typedef struct {
    const char *id; // stable: scripts depend on it
    const char *trigger;
    const char *threshold;
    const char *remedy;
    void (*check)(Exam *exam);
} Rule;

extern const Rule RULES[];
extern const size_t RULE_COUNT;

// NULL for an unknown id.
const Rule *rule_find(Slice id);

typedef struct {
    const Rule *rule;
    Severity severity;
    bool is_normal; // a class is absent, as it is from most frameworks' logs
    double ns;      // at stake, or NAN
    Text title;
    Text evidence;                 // a fact per line
    Text remedy;                   // paragraphs; a line that starts with two blanks is a command
    double hidden_flops_per_layer; // NAN but for missing-matmul
} Finding;

typedef struct {
    uint32_t expected; // a bit per OpClass
    uint32_t ignored;  // a bit per rule
    Framework framework;
    const ModelConfig *config; // optional
    const Machine *machine;    // optional: the one that the log ran on
    const Wall *wall;          // optional: only with samples
} DoctorOptions;

// Time in products on the CPU, by whether AMX did them.
typedef struct {
    double with;
    double without;
    double unknown;
    double in_other_type[TYPE_COMPLEX]; // on a CPU with AMX, in each type that it lacks
} AmxUse;

typedef struct {
    ARRAY(Finding) findings; // by severity, and then by the time at stake
    Contents contents;
    Hidden hidden;
    AmxUse amx;
    Losses losses;
    bool is_clear; // the ops were judged, and nothing is wrong
    double seen;   // the share of the time after warm-up that the log or the samples show; or NAN
    size_t ignored;
} Diagnosis;

Diagnosis diagnose(const Profile *profile, const Usage *usage, const DoctorOptions *options);
void diagnosis_free(Diagnosis *diagnosis);

// Whether any finding is at least so severe.
static inline bool diagnosis_reaches(const Diagnosis *diagnosis, Severity severity) {
    return diagnosis->findings.count && diagnosis->findings.items[0].severity >= severity;
}

static inline Slice severity_name(Severity severity) {
    return slice_word_at(SEVERITY_NAMES, severity);
}

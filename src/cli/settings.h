// The settings that tune can try: variables that need no change to the program.
#pragma once

#include "doctor/doctor.h"

// What a first run showed.
typedef struct {
    const Trace *trace;
    const Structure *structure;
    const Diagnosis *diagnosis;
    const Wall *wall; // NULL without samples
    double threshold; // the least gain worth having
} Symptoms;

typedef struct {
    const char *name;
    const char *group;       // at most one of a group can apply
    const char *assignments; // separated by blanks; {} stands for `library`'s file, or `threads`
    bool (*suits)(const Symptoms *symptoms);
    const char *findings; // instead of `suits`: the findings that call for it
    const char *library;  // that must be installed
    double (*threads)(const Symptoms *symptoms);
    bool inexact; // it can change results
} TuneSetting;

extern const TuneSetting SETTINGS[];
extern const size_t SETTING_COUNT;

typedef struct {
    const TuneSetting *setting;
    Label value;
    bool is_for_tensorflow; // whose threads have a variable of their own
} Choice;

// Whether the choice's setting is worth a try. Sets its value.
bool setting_suits(Choice *choice, const Symptoms *symptoms);

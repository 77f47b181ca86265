// The command line. One table of options drives parsing, --help and the shell's completion.
#pragma once

#include "doctor/doctor.h"
#include "report/table.h"

typedef struct Command Command;

typedef enum { EXPORT_HTML, EXPORT_PERFETTO, EXPORT_BENCHDNN, EXPORT_JSONL } ExportTarget;

enum { NOT_GIVEN = -1 };

typedef struct {
    const char *name;
    const char *values; // separated by commas
} Parameter;

// Words are held as their index in the option's list, and numbers as 0 when not given.
typedef struct {
    const Command *command;
    bool command_given;
    ARRAY(char *) operands; // files, or the command to run; NULL-terminated
    bool help;
    bool version;

    int format;
    const char *output;
    size_t top;

    const char *split;
    const char *pass_marker;
    const char *layer_marker;
    const char *from;
    const char *until;
    const char *config;
    size_t layers;
    size_t max_ops;
    bool follow;
    bool whole;
    bool no_samples;
    bool modules;
    const char *report;
    double delay; // seconds
    double duration;
    size_t max_size; // MiB
    const char *pid;

    KeyList by;
    ColumnChoice columns;
    int sort;
    bool reverse;
    const char *match;
    const char *pattern;
    bool steady;

    uint32_t expect;
    uint32_t ignore;
    int fail_on;
    int framework;
    int explain; // a rule, or RULE_COUNT for all

    const char *machine;
    size_t threads;
    const char *from_log;
    const char *onednn;
    const char *blas;
    int kernels;
    size_t batch;
    size_t log_batch;
    int dtype;
    size_t m;
    size_t k;
    size_t n;
    const char *tile;
    int stationary;
    const char *shape;

    double threshold;
    bool fail_on_regression;
    bool inexact;
    bool interleave;
    size_t runs;
    size_t time_limit;
    ARRAY(Parameter) parameters;

    int to;
    size_t pass_plus_one;
} Options;

typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_FILE,
    VALUE_COUNT,
    VALUE_COUNT_OR_ALL,
    VALUE_INDEX,
    VALUE_PERCENT,
    VALUE_SECONDS,
    VALUE_WORD,
    VALUE_WORD_SET,
    VALUE_KEYS,
    VALUE_COLUMNS,
    VALUE_PARAMETER, // takes two arguments
} ValueType;

typedef struct {
    const char *name;
    const char *placeholder;
    ValueType type;
    size_t offset;
    const char *commands; // the names of those that take it
    const char *help;
    const char *words;               // what it can be, or for text, what to suggest
    void (*list_words)(Text *words); // those that come before `words`
    size_t most;                     // 0 for the usual limit
    char letter;                     // of its short form
} Option;

extern const Option OPTIONS[];
extern const size_t OPTION_COUNT;

// `arguments` ends in NULL. Says what is wrong with them. Free the options even on failure.
bool options_parse(Options *options, char **arguments);

void options_free(Options *options);

// Appends the values that an option takes, separated by blanks.
void option_words(const Option *option, Text *words);


#include "cli/options.h"
#include "model/calibrate/calibrate.h"
#include "model/presets.h"
#include "model/tiling.h"
#include "model/variant.h"
#include "report/ops.h"

#define AT(field) offsetof(Options, field)

#define FILE_READERS "summary wall ops layers doctor predict replay export"
#define READERS FILE_READERS " diff compare tune run"
#define EVERY_COMMAND READERS " calibrate model"
#define JUDGES "summary doctor run export"

enum { MOST_THREADS = 65535, MOST_RUNS = 1000 };

static void list_columns(Text *words) {
    for (size_t i = 0; i < OPS_COLUMN_COUNT; i++)
        text_printf(words, "%s%s", i ? " " : "", OPS_COLUMNS[i].key);
}

static void list_classes(Text *words) {
    for (OpClass op_class = 0; op_class < CLASS_COUNT; op_class++)
        text_printf(words, "%s%s", op_class ? " " : "", class_name(op_class));
}

static void list_rules(Text *words) {
    for (size_t i = 0; i < RULE_COUNT; i++)
        text_printf(words, "%s%s", i ? " " : "", RULES[i].id);
}

const Option OPTIONS[] = {
    {"by", "KEY,...", VALUE_KEYS, AT(by), "ops", "group ops by these keys", .words = KEY_NAMES},
    {"by", "KEY,...", VALUE_KEYS, AT(by), "diff compare", "make rows of these keys instead of kind",
     .words = KEY_NAMES},
    {"sort", "COLUMN", VALUE_WORD, AT(sort), "ops",
     "order rows by a column: numbers falling, text rising", .list_words = list_columns},
    {"reverse", NULL, VALUE_NONE, AT(reverse), "ops", .help = "turn the order round"},
    {"columns", "COLUMN,...", VALUE_COLUMNS, AT(columns), "ops", "show these columns, or all",
     .list_words = list_columns},
    {"match", "REGEX", VALUE_TEXT, AT(match), "ops", .help = "keep the ops whose keys match"},
    {"steady", NULL, VALUE_NONE, AT(steady), "ops",
     .help = "leave out set-up, warm-up and prefill, and add per-pass columns"},
    {"top", "N", VALUE_COUNT_OR_ALL, AT(top), "summary wall ops layers predict diff run",
     .help = "show the first N rows, or all"},
    {"top", "N", VALUE_COUNT_OR_ALL, AT(top), "replay",
     .help = "replay and show the N costliest ops, or all"},
    {"whole", NULL, VALUE_NONE, AT(whole), "summary wall run",
     .help = "include start-up, warm-up and the program's exit"},
    {"pattern", "NAME", VALUE_TEXT, AT(pattern),
     "summary wall ops layers predict replay run export",
     .help = "give the figures per pass for this pattern of dnnlens layers"},
    {"no-samples", NULL, VALUE_NONE, AT(no_samples), "run compare tune",
     .help = "only log, and do not sample"},
    {"modules", NULL, VALUE_NONE, AT(modules), "run compare",
     .help = "make a PyTorch program report its modules as spans"},
    {"report", "FILE", VALUE_FILE, AT(report), "run",
     .help = "write the report there, and leave the program its own output"},
    {"delay", "SECONDS", VALUE_SECONDS, AT(delay), "run",
     .help = "begin to record this long after the start"},
    {"duration", "SECONDS", VALUE_SECONDS, AT(duration), "run",
     .help = "record for this long, report, and let the program go on"},
    {"max-size", "MIB", VALUE_COUNT, AT(max_size), "run",
     .help = "end the recording when the saved log is this large; 2048 by default"},
    {"pid", "PID", VALUE_TEXT, AT(pid), "run",
     .help = "say what to do for a process that is already running", .letter = 'p'},
    {"expect", "CLASS,...", VALUE_WORD_SET, AT(expect), JUDGES,
     "make the absence of these classes an error", .list_words = list_classes},
    {"ignore", "ID,...", VALUE_WORD_SET, AT(ignore), JUDGES, "silence these findings",
     .list_words = list_rules},
    {"fail-on", "SEVERITY", VALUE_WORD, AT(fail_on), "doctor",
     "exit 1 on a finding this severe or worse", .words = SEVERITY_NAMES},
    {"explain", "ID", VALUE_WORD, AT(explain), "doctor",
     "print a rule's trigger, threshold and remedy, or all", .list_words = list_rules,
     .words = "all"},
    {"framework", "NAME", VALUE_WORD, AT(framework), JUDGES, "the framework that wrote the log",
     .words = FRAMEWORK_WORDS},
    {"machine", "MACHINE", VALUE_FILE, AT(machine), JUDGES " predict model",
     "a machine file, or a preset", .words = PRESET_NAMES},
    {"threads", "N", VALUE_COUNT, AT(threads), "calibrate predict model",
     "threads to measure, or cores of the CPU to predict for", .most = MOST_THREADS},
    {"dtype", "TYPE", VALUE_WORD, AT(dtype), "predict model", "predict for this data type",
     .words = DTYPE_NAMES},
    {"batch", "N", VALUE_COUNT, AT(batch), "predict", .help = "predict for this batch size"},
    {"log-batch", "N", VALUE_COUNT, AT(log_batch), "predict",
     .help = "the log's own batch size, where it cannot tell"},
    {"from-log", "LOG", VALUE_FILE, AT(from_log), "calibrate",
     .help = "fit the machine to a log instead of measuring"},
    {"onednn", "LIBRARY", VALUE_FILE, AT(onednn), "replay calibrate",
     .help = "the libdnnl.so to use instead of the system's"},
    {"blas", "LIBRARY", VALUE_FILE, AT(blas), "calibrate",
     .help = "time this BLAS too, or the one that this library loads"},
    {"time-limit", "SECONDS", VALUE_COUNT, AT(time_limit), "replay",
     .help = "start no op after this long; 300 by default"},
    {"kernels", "SET", VALUE_WORD, AT(kernels), "calibrate",
     "measure with these kernels, not the widest", .words = KERNEL_NAMES},
    {"batch", "B", VALUE_COUNT, AT(batch), "model", .help = "gemm: batches, folded into the rows"},
    {"m", "M", VALUE_COUNT, AT(m), "model", .help = "gemm: rows"},
    {"k", "K", VALUE_COUNT, AT(k), "model", .help = "gemm: the inner size"},
    {"n", "N", VALUE_COUNT, AT(n), "model", .help = "gemm: columns"},
    {"tile", "TMxTN", VALUE_TEXT, AT(tile), "model",
     .help = "gemm: a tile's rows and columns; without it, the best"},
    {"stationary", "OPERAND", VALUE_WORD, AT(stationary), "model",
     "gemm: the operand that tiles keep", .words = STATIONARY_NAMES},
    {"shape", "DIMS", VALUE_TEXT, AT(shape), "model",
     .help = "gelu, softmax, layernorm: sizes, such as 1x384x3072"},
    {"threshold", "PERCENT", VALUE_PERCENT, AT(threshold), "diff",
     .help = "the least change that counts; 10 by default"},
    {"fail-on-regression", NULL, VALUE_NONE, AT(fail_on_regression), "diff",
     .help = "exit 1 on a slowdown that matters to the total"},
    {"threshold", "PERCENT", VALUE_PERCENT, AT(threshold), "compare tune",
     .help = "the least change that counts; 5 by default"},
    {"fail-on-regression", NULL, VALUE_NONE, AT(fail_on_regression), "compare",
     .help = "exit 1 when a command is slower than the first"},
    {"runs", "N", VALUE_COUNT, AT(runs), "compare",
     "run each command this often at most; 30 by default", .most = MOST_RUNS},
    {"time-limit", "SECONDS", VALUE_COUNT, AT(time_limit), "compare",
     .help = "start no round that would end later; 600 by default"},
    {"parameter", "NAME VALUE,...", VALUE_PARAMETER, AT(parameters), "compare",
     "run a command once for each value in place of {NAME}", .letter = 'P'},
    {"runs", "N", VALUE_COUNT, AT(runs), "tune",
     "confirm a gain in this many rounds at most; 20 by default", .most = MOST_RUNS},
    {"time-limit", "SECONDS", VALUE_COUNT, AT(time_limit), "tune",
     .help = "for screening, and again for confirming; 600 by default"},
    {"interleave", NULL, VALUE_NONE, AT(interleave), "compare tune",
     .help = "keep the variants alive together, and let them take short turns"},
    {"inexact", NULL, VALUE_NONE, AT(inexact), "tune",
     .help = "also try settings that can change numerical results"},
    {"to", "TARGET", VALUE_WORD, AT(to), "export", "what to write",
     .words = "html perfetto benchdnn jsonl"},
    {"pass", "N", VALUE_INDEX, AT(pass_plus_one), "export",
     .help = "perfetto, jsonl: only this pass, counted from 0"},
    {"pass", "N", VALUE_INDEX, AT(pass_plus_one), "layers",
     .help = "say where this pass's extra time went; they count from 0"},
    {"layers", "N", VALUE_COUNT, AT(layers), READERS, "layers per pass, for a log that cannot tell",
     .most = MAX_LAYERS_HINT},
    {"config", "FILE", VALUE_FILE, AT(config), READERS,
     .help = "a Hugging Face config.json with the model's sizes"},
    {"pass-marker", "REGEX", VALUE_TEXT, AT(pass_marker), READERS,
     .help = "a line that the program prints before each pass"},
    {"layer-marker", "REGEX", VALUE_TEXT, AT(layer_marker), READERS,
     .help = "a line that the program prints before each layer"},
    {"from", "REGEX", VALUE_TEXT, AT(from), READERS,
     .help = "count only what follows such a line of the program's"},
    {"until", "REGEX", VALUE_TEXT, AT(until), READERS,
     .help = "stop counting at such a line, until --from matches again"},
    {"split", "REGEX", VALUE_TEXT, AT(split), READERS,
     .help = "separate processes by the first group of a line's prefix"},
    {"follow", NULL, VALUE_NONE, AT(follow), FILE_READERS,
     .help = "keep reading a growing file until Ctrl-C"},
    {"max-ops", "N", VALUE_COUNT, AT(max_ops), READERS " calibrate",
     "distinct ops to allow; 1000000 by default", .most = MAX_OP_ID},
    {"format", "FORMAT", VALUE_WORD, AT(format),
     "summary wall ops layers doctor predict replay calibrate model tune run", "the report's form",
     .words = "table json csv markdown"},
    {"format", "FORMAT", VALUE_WORD, AT(format), "diff compare", "the report's form",
     .words = FORMAT_NAMES},
    {"output", "FILE", VALUE_FILE, AT(output), FILE_READERS " model diff tune",
     .help = "write to FILE instead of standard output", .letter = 'o'},
    {"output", "LOG", VALUE_FILE, AT(output), "run", .help = "save the log", .letter = 'o'},
    {"output", "DIR", VALUE_FILE, AT(output), "compare",
     .help = "keep the logs in DIR/1, DIR/2 and so on", .letter = 'o'},
    {"output", "FILE", VALUE_FILE, AT(output), "calibrate",
     .help = "save the machine there, not where predict looks", .letter = 'o'},
    {"help", NULL, VALUE_NONE, AT(help), EVERY_COMMAND, .help = "show this help", .letter = 'h'},
    {"version", NULL, VALUE_NONE, AT(version), EVERY_COMMAND, .help = "show the version"},
};

const size_t OPTION_COUNT = COUNT_OF(OPTIONS);

void option_words(const Option *option, Text *words) {
    if (option->list_words)
        option->list_words(words);
    if (option->words)
        text_printf(words, "%s%s", option->list_words ? " " : "", option->words);
}

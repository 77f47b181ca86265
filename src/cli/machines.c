#include "cli/machines.h"

#include <unistd.h>

#include "cli/console.h"
#include "model/machine_file.h"
#include "model/presets.h"
#include "model/variant.h"
#include "report/machine.h"

bool machines_default_path(Text *path) {
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (config && *config == '/')
        text_printf(path, "%s/dnnlens/machine.json", config);
    else if (home && *home)
        text_printf(path, "%s/.config/dnnlens/machine.json", home);
    return path->length > 0;
}

static bool load(Machine *machine, const char *path) {
    Document document;
    Error error = {0};
    bool good =
        document_load(&document, path, &error) && machine_from_document(machine, &document, &error);
    document_free(&document);
    return good || REFUSE("%s", error.message);
}

static bool load_named(Machine *machine, const char *name) {
    if (access(name, F_OK) == 0 || strpbrk(name, "./"))
        return load(machine, name);
    Label suggestion = console_suggest(slice_of(name), PRESET_NAMES);
    return REFUSE("--machine: there is no preset or file '%s'%s", name,
                  suggestion.text[0] ? suggestion.text : ". The presets are: " PRESET_NAMES);
}

bool machines_choose(Machine *machine, const Options *options, const Trace *trace) {
    double threads = options->threads ? (double)options->threads
                     : trace          ? trace_team_size(trace)
                                      : NAN;
    AutoText saved = {0};
    bool good = true;
    if (options->machine)
        good = preset_find(machine, options->machine, threads) ||
               load_named(machine, options->machine);
    else if (machines_default_path(&saved) && access(saved.data, F_OK) == 0)
        good = load(machine, saved.data);
    else
        *machine = preset_guess(trace ? trace_header(trace, HEADER_ISA) : NULL, threads);
    bool is_cpu = good && machine->type == MACHINE_ROOFLINE && machine->origin != ORIGIN_FITTED;
    if (is_cpu && options->threads)
        roofline_set_threads(&machine->roofline, threads);
    else if (good && options->threads && !is_cpu)
        console_say("--threads changes only a CPU that is measured or a preset");
    // An accelerator's or a mesh's rates are those of its own type, and stay.
    if (good && machine->type != MACHINE_ROOFLINE && options->dtype != NOT_GIVEN)
        machine->element_bytes = dtype_bytes(dtype_family(options->dtype));
    return good;
}

// A saved machine is this one's, and the log may be anyone's: its header must at least agree.
const Machine *machines_for_findings(const Machine *machine, const Options *options,
                                     const Trace *trace) {
    bool comparable =
        machine->type == MACHINE_ROOFLINE && machine->origin != ORIGIN_GUESSED &&
        !machine_mismatch(machine, trace).text[0] &&
        (machine->origin != ORIGIN_PRESET || options->threads || !isnan(trace_team_size(trace)));
    return comparable && (options->machine ||
                          (trace_header(trace, HEADER_ISA) && !isnan(trace_team_size(trace))))
               ? machine
               : NULL;
}

bool machines_of_log(Machine *own, const Options *options, const Trace *trace) {
    double threads = trace_team_size(trace);
    Options plain = {.machine = options->machine, .dtype = NOT_GIVEN};
    for (int attempt = 0; attempt < 2 && machines_choose(own, &plain, trace); attempt++) {
        if (own->type == MACHINE_ROOFLINE && own->origin != ORIGIN_FITTED && !isnan(threads))
            roofline_set_threads(&own->roofline, threads);
        if (own->type == MACHINE_ROOFLINE && !machine_mismatch(own, trace).text[0])
            return attempt == 0;
        plain.machine = NULL;
    }
    *own = preset_guess(trace_header(trace, HEADER_ISA), threads);
    return false;
}

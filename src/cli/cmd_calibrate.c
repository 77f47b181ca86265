#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/machines.h"
#include "cli/output.h"
#include "model/calibrate/calibrate.h"
#include "model/fit.h"
#include "report/machine.h"

static const double BUSY = 0.25;
static const double DRIFTING = 0.1;

static void show_progress(double fraction, const char *activity) {
    static bool has_begun;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\rcalibrating: %3.0f%% %-20s", 100 * fraction, activity);
    else if (!has_begun)
        console_say("calibrating; this takes up to 30 seconds");
    has_begun = true;
}

static int measure(Machine *machine, const Options *options) {
    Error error = {0};
    Slice kernels = options->kernels == NOT_GIVEN
                        ? slice_of("")
                        : slice_word_at(KERNEL_NAMES, (size_t)options->kernels);
    Calibration calibration = {options->threads, kernels,       options->onednn,
                               options->blas,    show_progress, .lost = 0};
    bool good = calibrate_machine(machine, &calibration, &error);
    if (good && isatty(STDERR_FILENO))
        fprintf(stderr, "\r%40s\r", "");
    if (good && error_is_set(&calibration.no_library))
        console_say("only the ceilings were measured, so predictions will be rough: %s",
                    calibration.no_library.message);
    machine->was_busy = calibration.lost > BUSY;
    if (machine->was_busy)
        console_say("this machine is busy: %s of the processors' time went elsewhere. Calibrate "
                    "again when it is quiet",
                    PERCENT(calibration.lost));
    else if (calibration.drift > DRIFTING)
        console_say("this machine's speed changed meanwhile: a typical op took %s longer than at "
                    "its best, as on a host that others share. Predictions can be off by as much",
                    PERCENT(calibration.drift));
    return good ? EXIT_DONE : TROUBLE("%s", error.message);
}

static int fit(Machine *machine, const Options *options) {
    if (options->threads || options->kernels != NOT_GIVEN || options->onednn || options->blas)
        return TROUBLE(
            "--threads, --kernels, --onednn and --blas are for measuring, not for --from-log");
    Session session;
    Error error = {0};
    if (!session_begin(&session, options, false) || !session_read_file(&session, options->from_log))
        return session_end(&session, EXIT_TROUBLE);
    session_warn(&session);
    bool good = fit_machine(machine, session.trace, &error) ||
                REFUSE("%s: %s", options->from_log, error.message);
    return session_end(&session, good ? EXIT_DONE : EXIT_NOTHING);
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static int calibrate_into(const char *path, const Options *options, Page *page) {
    Output output;
    if (!output_open(&output, path))
        return EXIT_TROUBLE;
    Machine machine;
    int status = options->from_log ? fit(&machine, options) : measure(&machine, options);
    bool to_file = output.file != stdout;
    if (status == EXIT_DONE)
        json_write(output.file, machine_file_json(&machine));
    if (!output_close(&output, status == EXIT_DONE))
        return EXIT_TROUBLE;
    if (status == EXIT_DONE && to_file) {
        machine_print(page, &machine);
        console_say("saved %s", path);
    }
    return status;
}

int command_calibrate(const Options *options, Page *page) {
    if (options->operands.count)
        return TROUBLE("calibrate takes no file; to fit a log, use --from-log %s",
                       options->operands.items[0]);
    if (options->output)
        return calibrate_into(options->output, options, page);
    AutoText path = {0};
    if (!machines_default_path(&path))
        return TROUBLE("neither XDG_CONFIG_HOME nor HOME is set; give -o FILE");
    make_parents(path.data);
    return calibrate_into(path.data, options, page);
}

#include <unistd.h>

#include "cli/commands.h"
#include "cli/signals.h"
#include "model/calibrate/host.h"
#include "record/cpus.h"
#include "report/replay.h"

enum { TIME_LIMIT_S = 300 };

static bool show_progress(size_t done, size_t count, const Op *op) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\rreplaying op %zu of %zu: %-44.44s", done + 1, count, op_label(op).text);
    else if (!done)
        console_say("replaying %s", COUNTED(count, "op"));
    return !signals_interrupted();
}

int report_replay(Session *session, Page *page) {
    const Options *options = session->options;
    if (session_explain_silence(session, page))
        return EXIT_NOTHING;
    Error error = {0};
    Host host;
    if (!host_describe(&host, 0, &error))
        return TROUBLE("%s", error.message);
    const Usage *usage = session_usage(session);
    int cpus = (int)fmax(1, fmin(cpus_allowed(), ceil(cpus_quota(""))));
    ReplayOptions settings = {options->top,
                              cpus,
                              (int)fmin(cpus, (double)host.threads),
                              host_cache_bytes(&host),
                              (double)(options->time_limit ? options->time_limit : TIME_LIMIT_S) *
                                  NS_PER_S,
                              show_progress};
    Replayer *replayer = replayer_new(
        options->onednn, (WorkerSettings){.cache_bytes = settings.cache_bytes}, &error);
    if (!replayer)
        return TROUBLE("%s", error.message);
    signals_begin_reading();
    replayer_watch(replayer, signals_interrupted);
    AUTO(replay_free)
    Replay replay = replay_new(session_profile(session), usage, replayer, &settings);
    signals_end_reading();
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%76s\r", "");
    replay_print(page, &replay, options->top);
    replayer_free(replayer);
    return replay_ops_run(&replay) ? EXIT_DONE : EXIT_NOTHING;
}

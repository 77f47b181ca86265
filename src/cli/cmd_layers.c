#include "cli/commands.h"
#include "report/layers.h"

static int report_pass(Session *session, Page *page) {
    const Profile *profile = session_profile(session);
    if (!session_check_pass(session))
        return EXIT_TROUBLE;
    const Structure *structure = profile->main;
    SlowPass slow = slow_pass_new(structure, (int64_t)session->options->pass_plus_one - 1);
    if (!slow.pass.segment)
        return TROUBLE("--pass: %s, the busiest stream, has no such pass", structure->stream->name);
    if (profile->structures.count > 1)
        console_say("this is stream %s, the busiest", structure->stream->name);
    slow_pass_print(page, session->trace, &slow, session->options->top);
    slow_pass_free(&slow);
    return EXIT_DONE;
}

int report_layers(Session *session, Page *page) {
    bool silent = !session->trace->threads.count && session_explain_silence(session, page);
    if (!silent && session->options->pass_plus_one)
        return report_pass(session, page);
    layers_print(page, session_profile(session), session->options->top);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}

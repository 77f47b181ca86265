#include "cli/commands.h"
#include "report/layers.h"

static int report_layers(Session *session, Page *page) {
    bool silent = !session->trace->streams.count && session_explain_silence(session, page);
    layers_print(page, session_workload(session), session_sampled_wall(session),
                 session->options->top);
    return silent ? EXIT_NOTHING : EXIT_DONE;
}

int command_layers(const Options *options, Page *page) {
    Session session;
    bool loaded = session_load(&session, options, true);
    return session_end(&session, loaded ? report_layers(&session, page) : EXIT_TROUBLE);
}

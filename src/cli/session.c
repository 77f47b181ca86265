#include "cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/signals.h"
#include "report/findings.h"

static bool compile(Session *session, Regex **pattern, const char *expression, const char *option) {
    Error error = {0};
    if (expression && (*pattern = regex_new(expression, option, &error)))
        ARRAY_PUSH(session->patterns, *pattern);
    return *pattern || !expression || REFUSE("%s", error.message);
}

static bool load_config(ModelConfig *config, const char *path) {
    Document document;
    Error error = {0};
    bool good = document_load_python(&document, path, &error) &&
                config_from_document(config, &document, &error);
    document_free(&document);
    return good || REFUSE("%s", error.message);
}

bool session_begin(Session *session, const Options *options, bool keep_calls) {
    *session = (Session){
        .options = options, .trace = trace_new(options->max_ops), .build.keep_calls = keep_calls};
    BuildOptions *build = &session->build;
    bool good = compile(session, &session->match, options->match, "--match") &&
                compile(session, &build->split, options->split, "--split") &&
                compile(session, &build->pass_marker, options->pass_marker, "--pass-marker") &&
                compile(session, &build->layer_marker, options->layer_marker, "--layer-marker") &&
                compile(session, &build->from, options->from, "--from") &&
                compile(session, &build->until, options->until, "--until") &&
                (!options->config || load_config(&session->config, options->config));
    session->builder = builder_new(session->trace, build);
    return good;
}

static bool consume(void *context, Slice bytes) {
    Session *session = context;
    if (session->tap && !session->tap(session->tap_context, bytes))
        return true;
    return !error_is_set(session->trace->failure) && builder_feed(session->builder, bytes);
}

static ReaderOrder poll_session(void *context, ReadProgress progress) {
    Session *session = context;
    live_update(&session->live, session->trace, session->builder, progress);
    return signals_interrupted() ? READER_STOP : READER_GO_ON;
}

static void tell_of_restart(void *context, const char *change) {
    const Trace *trace = ((Session *)context)->trace;
    console_say("%s was %s; reading it from its start, and counting lines on",
                trace->files.items[trace_last_file(trace)], change);
}

static void warn_of_wrapping(const char *name, FileTally tally) {
    if (tally.rejoined)
        console_say("%s: the log is wrapped; rejoined %s", name, COUNTED(tally.rejoined, "record"));
    if (tally.wrap_column)
        console_say("%s: the log looks wrapped at column %zu, and cannot be rejoined. Save it "
                    "straight to a file",
                    name, tally.wrap_column);
}

bool session_read_descriptor(Session *session, int descriptor, const char *name) {
    Reader reader = {.descriptor = descriptor,
                     .name = name,
                     .follow = session->options->follow,
                     .context = session,
                     .consume = consume,
                     .poll = poll_session,
                     .restart = tell_of_restart};
    Error error = {0};
    if (!builder_begin_file(session->builder, name))
        return false;
    session->live = live_begin();
    session->live.enabled &= !isatty(descriptor);
    signals_begin_reading();
    ReadResult result = reader_run(&reader, &error);
    signals_end_reading();
    live_end(&session->live);

    FileTally tally =
        builder_end_file(session->builder, result == READ_FAILED    ? INPUT_BROKEN
                                           : result == READ_STOPPED ? INPUT_INTERRUPTED
                                                                    : INPUT_WHOLE);
    if (error_is_set(session->trace->failure))
        return false;
    warn_of_wrapping(name, tally);
    if (result == READ_STOPPED)
        console_say("interrupted: the report covers the first %s of %s",
                    COUNTED(tally.lines, "line"), name);
    if (result == READ_FAILED && tally.lines)
        console_say("%s; the report covers its first %s", error.message,
                    COUNTED(tally.lines, "line"));
    else if (result == READ_FAILED)
        console_say("%s", error.message);
    session->cut_short |= result == READ_FAILED;
    session->interrupted = result == READ_STOPPED;
    return result != READ_FAILED || tally.lines;
}

bool session_read_file(Session *session, const char *path) {
    bool is_input = string_is(path, "-");
    int descriptor = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return REFUSE("%s: %s", path, strerror(errno));
    if (is_input && isatty(STDIN_FILENO))
        console_say("reading the terminal: paste a log and press Ctrl-D, or see dnnlens --help");
    bool good = session_read_descriptor(session, descriptor, is_input ? "standard input" : path);
    if (!is_input)
        close(descriptor);
    return good;
}

int session_report(const Options *options, bool keep_calls, Report *report, Page *page) {
    Session session;
    bool good =
        session_begin(&session, options, keep_calls) &&
        (!options->follow || options->operands.count <= 1 || REFUSE("--follow takes one file")) &&
        (options->operands.count || session_read_file(&session, "-"));
    for (size_t i = 0; good && !session.interrupted && i < options->operands.count; i++)
        good = session_read_file(&session, options->operands.items[i]);
    if (good)
        session_warn(&session);
    good = good && session_check_pattern(&session) && session_check_keys(&session);
    return session_end(&session, good ? report(&session, page) : EXIT_TROUBLE);
}

static void warn_of_shapes(const Trace *trace) {
    size_t count = 0;
    size_t first = 0;
    for (size_t id = trace_op_count(trace); id-- > 0;) {
        if (trace_op(trace, id)->is.unreadable && trace_op_logged(trace, id).calls) {
            count++;
            first = id;
        }
    }
    if (!count)
        return;
    Spot spot = trace->totals.items[first].first_seen;
    Label others = label_printf(" (and those of %s)", COUNTED(count - 1, "more op"));
    console_say("%s:%llu: the sizes of %s are impossible or unreadable%s; its time counts, but not "
                "its work",
                trace->files.items[spot.file], (unsigned long long)spot.line,
                op_label(trace_op(trace, first)).text, count > 1 ? others.text : "");
}

static void warn_of_unused_patterns(const Session *session) {
    FOR_EACH (pattern, session->patterns) {
        if (*pattern != session->match && !regex_has_matched(*pattern))
            console_say("%s matches nothing; it is tried on the text that is not part of a record",
                        regex_option(*pattern));
    }
}

static void warn_of_spans(const Trace *trace) {
    static const char MISTIMED[] =
        "has a time that the lines next to it rule out, so that time is not used";
    static const char *const faults[] = {[SPAN_LACKS_BEGINNING] = "ends here, but has no beginning",
                                         [SPAN_LACKS_END] = "has no end, and is closed here",
                                         [SPAN_MISTIMED] = MISTIMED,
                                         [CALL_MISTIMED] = MISTIMED};
    for (size_t i = 0; i < trace->faulty_spans && i < SPAN_FAULTS_KEPT; i++) {
        const SpanFault *fault = &trace->span_faults[i];
        console_say("%s:%llu: the %s %s", trace->files.items[fault->spot.file],
                    (unsigned long long)fault->spot.line,
                    fault->name ? FORMATTED("span '%s'", fault->name) : "call",
                    faults[fault->type]);
    }
    if (trace->faulty_spans > SPAN_FAULTS_KEPT)
        console_say("%s without a beginning, an end or a possible time",
                    COUNTED(trace->faulty_spans - SPAN_FAULTS_KEPT, "more span"));
}

// Two halves of lines can make a well-formed op that never ran.
static void warn_of_tearing(const Trace *trace) {
    double lone = 0;
    for (size_t id = 0; trace->damaged > 2 && id < trace_op_count(trace); id++)
        lone += trace_op_usage(trace, id).calls == 1;
    if (lone > 0)
        console_say("if several writers tore each other's lines, do not trust the %s with a single "
                    "call. Give each process its own log",
                    COUNTED(lone, "op"));
}

void session_warn(const Session *session) {
    const Trace *trace = session->trace;
    for (size_t i = 0; i < trace->damaged && i < DAMAGE_KEPT; i++) {
        const Damage *damage = &trace->damage[i];
        console_say("%s:%llu: skipped a damaged record: %s", trace->files.items[damage->spot.file],
                    (unsigned long long)damage->spot.line, damage->reason);
    }
    if (trace->damaged > DAMAGE_KEPT)
        console_say("skipped %s", COUNTED(trace->damaged - DAMAGE_KEPT, "more damaged record"));
    warn_of_tearing(trace);
    for (Foreign kind = 0; kind < FOREIGN_COUNT; kind++) {
        Spot spot = trace->foreign[kind];
        if (spot.line)
            console_say("%s:%llu: not read: %s", trace->files.items[spot.file],
                        (unsigned long long)spot.line, foreign_advice(kind));
    }
    if (trace->untimed_calls)
        console_say("the log has no time for its GPU calls, as with oneDNN 1.1 or MKL_VERBOSE=1: "
                    "counted %s as 0 ms",
                    COUNTED(trace->untimed_calls, "call"));
    if (trace->partitions_guessed)
        console_say("without timestamps, which calls ran inside a graph partition is a guess; set "
                    "DNNL_VERBOSE_TIMESTAMP=1");
    if (trace->partitions_too_long)
        console_say("%s held more calls than can be kept waiting; the earlier ones count twice",
                    COUNTED(trace->partitions_too_long, "graph partition"));
    if (trace->messages_dropped)
        console_say("kept the first %d distinct diagnostic lines, and left out %llu more",
                    MAX_MESSAGES, (unsigned long long)trace->messages_dropped);
    FOR_EACH (recording, trace->recordings) {
        if ((*recording)->dropped > 0)
            console_say("%s could not be recorded, as dnnlens did not keep up with the program. "
                        "The counts and totals lack them",
                        COUNTED((*recording)->dropped, "line"));
        if ((*recording)->lost > 0)
            console_say(
                "the OS dropped %s, as dnnlens could not keep up; that time counts as unknown",
                FORMATTED("%.0f samples and context switches", (*recording)->lost));
    }
    if (trace->orphan_records)
        console_say(
            "the log lacks the first line that dnnlens run wrote, so %s of samples cannot be used",
            COUNTED(trace->orphan_records, "record"));
    warn_of_spans(trace);
    warn_of_shapes(trace);
    warn_of_unused_patterns(session);
}

bool session_check_keys(Session *session) {
    const KeyList *by = &session->options->by;
    bool has_ids = !session->trace->threads.count;
    FOR_EACH_POINTER (thread, session->trace->threads)
        has_ids |= thread->process->pid > 0;
    if (!has_ids && (key_list_has(by, KEY_PROCESS) || key_list_has(by, KEY_THREAD)))
        return REFUSE("this log does not say which process or thread made a call. Record it with "
                      "dnnlens run, or tell tagged processes apart with --split");
    if (!key_list_has(by, KEY_MODULE) || !trace_has_calls(session->trace))
        return true;
    const Structure *structure = session_profile(session)->main;
    return structure_has_spans(structure) || REFUSE("%s has no usable spans, so it cannot tell "
                                                    "modules. Record it with dnnlens run --modules",
                                                    structure->stream->name);
}

bool session_check_pattern(Session *session) {
    const char *name = session->options->pattern;
    if (!name || !session->trace->keeps_calls)
        return true;
    const Structure *structure = session_profile(session)->main;
    if (structure->main->is_chosen && structure->busiest)
        return true;
    AutoText names = {0};
    FOR_EACH (pattern, structure->ranked) {
        if (!isnan((*pattern)->figures.busy))
            text_printf(&names, "%s'%s'", names.length ? ", " : "", (*pattern)->name);
    }
    if (names.length)
        console_say("--pattern '%s': the patterns with whole passes are %s", name, names.data);
    else
        console_say("--pattern: this log cannot tell where its passes are; see dnnlens layers");
    return false;
}

bool session_check_pass(Session *session) {
    const Profile *profile = session_profile(session);
    size_t wanted = session->options->pass_plus_one;
    double passes = 0;
    FOR_EACH (structure, profile->structures)
        passes = fmax(passes, structure_passes(structure));
    if (wanted && passes == 0)
        return REFUSE("--pass: this log cannot tell where its passes are; see dnnlens layers");
    return (double)wanted <= passes ||
           REFUSE("--pass %zu: the log has passes 0 to %.0f", wanted - 1, passes - 1);
}

const Profile *session_profile(Session *session) {
    const Options *options = session->options;
    if (!session->profile)
        session->profile = profile_new(
            session->trace,
            (ProfileOptions){options->layers ? options->layers : (size_t)session->config.layers,
                             options->pattern, key_list_has(&options->by, KEY_THREAD)});
    return session->profile;
}

const Usage *session_usage(Session *session) {
    if (!session->usage.ops)
        session->usage = usage_new(session_profile(session));
    return &session->usage;
}

const Wall *session_wall(Session *session) {
    if (!session->has_wall)
        session->wall = wall_new(session_profile(session), session->options->whole);
    session->has_wall = true;
    return &session->wall;
}

const Wall *session_sampled_wall(Session *session) {
    bool sampled = session->trace->recordings.count && session_wall(session)->recording;
    return sampled ? &session->wall : NULL;
}

Diagnosis session_diagnose(Session *session, const Machine *machine) {
    const Options *options = session->options;
    const ModelConfig *config = options->config ? &session->config : NULL;
    Framework framework = (Framework)(options->framework + 1);
    DoctorOptions doctor = {options->expect, options->ignore, framework,
                            config,          machine,         session_sampled_wall(session)};
    return diagnose(session_profile(session), session_usage(session), &doctor);
}

bool session_explain_silence(Session *session, Page *page) {
    if (trace_has_calls(session->trace))
        return false;
    Page aside = console_page(stderr, FORMAT_TABLE);
    AUTO(diagnosis_free) Diagnosis diagnosis = session_diagnose(session, NULL);
    doctor_print(page && page_is_for_people(page) ? page : &aside, session->trace, &diagnosis);
    return true;
}

int session_end(Session *session, int status) {
    if (error_is_set(session->trace->failure))
        status = TROUBLE("%s", session->trace->failure->message);
    wall_free(&session->wall);
    usage_free(&session->usage);
    profile_free(session->profile);
    builder_free(session->builder);
    FOR_EACH (pattern, session->patterns)
        regex_free(*pattern);
    free(session->patterns.items);
    trace_free(session->trace);
    return session->cut_short ? EXIT_TROUBLE : status;
}

#include "report/export/formats.h"

#include "report/export/benchdnn_case.h"

typedef struct {
    uint32_t op;
    Tally used;
} Ranked;

static int by_time(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    return a->used.ns != b->used.ns ? ORDER(b->used.ns, a->used.ns) : ORDER(a->op, b->op);
}

// These lines get pasted into shells, so nothing passes that a shell would act on.
static bool is_harmless(char c) {
    return is_alphanumeric(c) || strchr(" _:.+-=", c);
}

static void write_comment(FILE *out, const Op *op, Tally used, const char *obstacle) {
    AutoText text = {0};
    text_printf(&text, "%s %s: %s in %s", op_label(op).text, FORMATTED("%s", op->impl),
                COUNTED(used.calls, "call"), DURATION(used.ns));
    if (obstacle)
        text_printf(&text, ". No case: %s", obstacle);
    fputs("# ", out);
    for (size_t i = 0; i < text.length; i++)
        fputc(is_harmless(text.data[i]) ? text.data[i] : '_', out);
    fputc('\n', out);
}

void export_benchdnn(FILE *out, const Trace *trace) {
    AUTO_FREE ARRAY(Ranked) ranked = {0};
    for (uint32_t id = 0; id < trace_op_count(trace); id++) {
        Tally used = trace_op_usage(trace, id);
        bool created = id < trace->creations.count && trace->creations.items[id].all.calls &&
                       trace_op(trace, id)->problem.known;
        if (used.calls || created)
            ARRAY_PUSH(ranked, (Ranked){id, used});
    }
    ARRAY_SORT(ranked, by_time);
    // benchdnn takes one driver, and none within a batch file.
    fputs("# Run with: grep '^--' THIS_FILE | xargs -L1 benchdnn --mode=P\n", out);
    AUTO(interner_free) Interner written = {0};
    AutoText line = {0};
    for (size_t i = 0; i < ranked.count && !ferror(out); i++) {
        const Op *op = trace_op(trace, ranked.items[i].op);
        text_truncate(&line, 0);
        const char *obstacle = benchdnn_case(op, &line);
        for (size_t at = 0; !obstacle && at < line.length; at++) {
            if (!is_harmless(line.data[at]))
                obstacle = "its descriptor has characters that benchdnn does not use";
        }
        size_t known = interner_count(&written);
        if (!obstacle && interner_add(&written, text_slice(&line)) < known)
            obstacle = "it is the same as one above";
        write_comment(out, op, ranked.items[i].used, obstacle);
        if (!obstacle)
            fprintf(out, "%s\n", text_string(&line));
    }
}

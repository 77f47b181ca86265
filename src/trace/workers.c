#include "trace/workers.h"

// Only the start of a log is searched, since a regex on every line would slow the reading.
enum { TEXTS_SEARCHED = 2000 };

// torchrun, Open MPI, Ray and vLLM, srun --label, Intel MPI, Docker Compose.
static const char *const TAGS[WORKER_TAGS] = {
    "\\[(?:rank|default)(\\d+)\\]",
    "\\[\\d+,(\\d+)\\]<std",
    "pid=(\\d+)[,)]",
    "^ *(\\d+): ",
    "^\\[(\\d+)\\] ",
    "^([\\w.-]+) +\\| ",
};

void workers_see_text(Workers *workers, uint64_t line, Slice text) {
    Error error = {0};
    if (workers->texts_seen++ >= TEXTS_SEARCHED)
        return;
    for (size_t tag = 0; tag < WORKER_TAGS; tag++) {
        Slice name;
        if (!workers->tags[tag])
            workers->tags[tag] = regex_new(TAGS[tag], "--split", &error);
        if (regex_search(workers->tags[tag], text, &name, &error)) {
            workers->line = line;
            workers->tag = tag;
            text_set(&workers->name, name);
            return;
        }
    }
}

const char *workers_see_call(Workers *workers) {
    size_t known = interner_count(&workers->names);
    uint32_t name = interner_add(&workers->names, text_slice(&workers->name));
    bool returns = name < known && name != workers->last_name;
    workers->last_name = name;
    return returns ? TAGS[workers->tag] : NULL;
}

void workers_free(Workers *workers) {
    for (size_t tag = 0; tag < WORKER_TAGS; tag++)
        regex_free(workers->tags[tag]);
    text_free(&workers->name);
    interner_free(&workers->names);
    *workers = (Workers){0};
}

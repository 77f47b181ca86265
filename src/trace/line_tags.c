#include "trace/line_tags.h"

// Only the start of a log is searched, since a regex on every line would slow the reading.
enum { TEXTS_SEARCHED = 2000 };

// torchrun, Open MPI, Ray and vLLM, srun --label, Intel MPI, Docker Compose.
static const char *const TAGS[TAG_COUNT] = {
    "\\[(?:rank|default)(\\d+)\\]",
    "\\[\\d+,(\\d+)\\]<std",
    "pid=(\\d+)[,)]",
    "^ *(\\d+): ",
    "^\\[(\\d+)\\] ",
    "^([\\w.-]+) +\\| ",
};

void line_tags_see_text(LineTags *search, uint64_t line, Slice text) {
    Error error = {0};
    if (search->texts_seen++ >= TEXTS_SEARCHED)
        return;
    for (size_t tag = 0; tag < TAG_COUNT; tag++) {
        Slice name;
        if (!search->tags[tag])
            search->tags[tag] = regex_new(TAGS[tag], "--split", &error);
        if (regex_search(search->tags[tag], text, &name, &error)) {
            search->line = line;
            search->tag = tag;
            text_set(&search->name, name);
            return;
        }
    }
}

const char *line_tags_see_call(LineTags *search) {
    size_t known = interner_count(&search->names);
    uint32_t name = interner_add(&search->names, text_slice(&search->name));
    bool returns = name < known && name != search->last_name;
    search->last_name = name;
    return returns ? TAGS[search->tag] : NULL;
}

void line_tags_free(LineTags *search) {
    for (size_t tag = 0; tag < TAG_COUNT; tag++)
        regex_free(search->tags[tag]);
    text_free(&search->name);
    interner_free(&search->names);
    *search = (LineTags){0};
}

#include "base/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/alloc.h"

struct Pattern {
    const char *expression;
    const char *option;
    pcre2_code *code;
    pcre2_match_data *match;
    bool has_matched;
};

static void explain(int status, const char *option, const char *expression, Error *error) {
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(status, reason, sizeof reason);
    error_format(error, "%s '%s': %s", option, expression, (const char *)reason);
}

Pattern *pattern_new(const char *expression, const char *option, Error *error) {
    int status = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &status, &offset, NULL);
    if (!code) {
        explain(status, option, expression, error);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    Pattern *pattern = alloc_zeroed(1, sizeof *pattern);
    *pattern = (Pattern){expression, option, code,
                         alloc_checked(pcre2_match_data_create_from_pattern(code, NULL)), false};
    return pattern;
}

void pattern_free(Pattern *pattern) {
    if (pattern) {
        pcre2_match_data_free(pattern->match);
        pcre2_code_free(pattern->code);
        free(pattern);
    }
}

const char *pattern_option(const Pattern *pattern) {
    return pattern->option;
}

bool pattern_has_matched(const Pattern *pattern) {
    return pattern->has_matched;
}

bool pattern_search(Pattern *pattern, Slice subject, Slice *capture, Error *error) {
    int groups = pcre2_match(pattern->code, (PCRE2_SPTR)subject.data, subject.length, 0, 0,
                             pattern->match, NULL);
    if (groups < 0) {
        if (groups != PCRE2_ERROR_NOMATCH)
            explain(groups, pattern->option, pattern->expression, error);
        return false;
    }
    pattern->has_matched = true;
    if (capture) {
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match);
        if (groups > 1 && bounds[2] != PCRE2_UNSET)
            bounds += 2;
        *capture =
            (Slice){subject.data + bounds[0], bounds[1] > bounds[0] ? bounds[1] - bounds[0] : 0};
    }
    return true;
}

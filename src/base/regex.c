#include "base/regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/alloc.h"

struct Regex {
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

Regex *regex_new(const char *expression, const char *option, Error *error) {
    int status = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, 0, &status, &offset, NULL);
    if (!code) {
        explain(status, option, expression, error);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    Regex *regex = alloc_zeroed(1, sizeof *regex);
    *regex = (Regex){expression, option, code,
                     alloc_checked(pcre2_match_data_create_from_pattern(code, NULL)), false};
    return regex;
}

void regex_free(Regex *regex) {
    if (regex) {
        pcre2_match_data_free(regex->match);
        pcre2_code_free(regex->code);
        free(regex);
    }
}

const char *regex_option(const Regex *regex) {
    return regex->option;
}

bool regex_has_matched(const Regex *regex) {
    return regex->has_matched;
}

bool regex_search(Regex *regex, Slice subject, Slice *capture, Error *error) {
    int groups = pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.length, 0, 0,
                             regex->match, NULL);
    if (groups < 0) {
        if (groups != PCRE2_ERROR_NOMATCH)
            explain(groups, regex->option, regex->expression, error);
        return false;
    }
    regex->has_matched = true;
    if (capture) {
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(regex->match);
        if (groups > 1 && bounds[2] != PCRE2_UNSET)
            bounds += 2;
        *capture =
            (Slice){subject.data + bounds[0], bounds[1] > bounds[0] ? bounds[1] - bounds[0] : 0};
    }
    return true;
}

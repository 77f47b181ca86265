#include "report/export/html.h"

#include "report/compare.h"
#include "report/diff.h"
#include "report/web/assets.h"

enum { DIFF_ROWS = 50 };

static const char *const REPORT_SCRIPTS[] = {ASSET_timeline_js, ASSET_pattern_js, ASSET_roofline_js,
                                             ASSET_report_js, NULL};
static const char *const DIFF_SCRIPTS[] = {ASSET_diff_js, NULL};

// Inside a script element only '<' can end the data, and JSON has another way to write it.
static void write_data(FILE *out, cJSON *data) {
    char *text = alloc_checked(cJSON_PrintUnformatted(data));
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    }
    cJSON_free(text);
    cJSON_Delete(data);
}

// Copies the page up to a placeholder, and returns what follows it.
static const char *write_up_to(FILE *out, const char *page, const char *placeholder) {
    const char *found = strstr(page, placeholder);
    fwrite(page, 1, (size_t)(found - page), out);
    return found + strlen(placeholder);
}

static void write_page(FILE *out, cJSON *data, const char *const *scripts) {
    const char *rest = write_up_to(out, ASSET_page_html, "/*STYLE*/");
    fputs(ASSET_style_css, out);
    rest = write_up_to(out, rest, "/*DATA*/");
    write_data(out, data);
    rest = write_up_to(out, rest, "/*SCRIPT*/");
    fputs(ASSET_widgets_js, out);
    fputs(ASSET_tables_js, out);
    fputs(ASSET_charts_js, out);
    for (; *scripts; scripts++)
        fputs(*scripts, out);
    fputs(rest, out);
}

void html_write_report(FILE *out, const HtmlReport *report) {
    write_page(out, html_data(report), REPORT_SCRIPTS);
}

void html_write_diff(FILE *out, const Diff *diff) {
    write_page(out, diff_json(diff, DIFF_ROWS), DIFF_SCRIPTS);
}

void html_write_comparison(FILE *out, const Comparison *comparison) {
    cJSON *data = compare_json(comparison);
    cJSON *command = cJSON_GetObjectItem(data, "commands")->child;
    for (size_t i = 0; i < comparison->candidates.count; i++, command = command->next) {
        const Diff *diff = &comparison->candidates.items[i].diff;
        if (diff->sides[BEFORE])
            cJSON_AddItemToObject(command, "diff", diff_json(diff, DIFF_ROWS));
    }
    write_page(out, data, DIFF_SCRIPTS);
}

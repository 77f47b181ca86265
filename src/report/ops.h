// The per-op report.
#pragma once

#include "analysis/diff/snapshot.h"
#include "analysis/op_rows.h"
#include "report/json.h"

extern const Column OPS_COLUMNS[];
extern const size_t OPS_COLUMN_COUNT;

typedef struct {
    const Profile *profile;
    OpRows *groups;
    KeyList by;
    ColumnChoice columns; // empty for the usual ones
    size_t top;           // 0: all for data, and a screenful for people
    int sort_column;      // -1: by time
    bool sort_reversed;
    bool steady_only;

    const Snapshot *snapshot; // given when the report is whole, and so can be a baseline for diff
} OpsReport;

// Whether any of these columns needs the log's passes.
bool ops_columns_need_passes(const ColumnChoice *columns, int sort_column);

// Puts the groups in the report's order.
void ops_sort(const OpsReport *report);

void ops_print(Page *page, const OpsReport *report);

// The first rows in a few columns, for other reports.
void ops_print_brief(Page *page, const OpsReport *report);
void ops_add_json(cJSON *document, const char *key, const OpsReport *report, bool for_page);

// What makes the JSON of `ops` a saved report, which diff can take in place of its log.
void saved_add_steady(cJSON *steady, const Snapshot *snapshot);
void saved_add_row(cJSON *row, const Snapshot *snapshot, const Op *op);

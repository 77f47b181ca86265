// The streams of a log as JSON, with their patterns, layers and passes.
#pragma once

#include "analysis/wall.h"
#include "report/json.h"

Table streams_table(const Profile *profile);

// Adds "streams", without each layer, position and pass.
void layers_json(cJSON *document, const Profile *profile);

// The same with them. `wall` is NULL without samples.
void layers_json_in_full(cJSON *document, const Profile *profile);

// How much of a stream a page holds.
typedef struct {
    size_t patterns;
    size_t stacks; // whose positions are listed
    size_t rows;   // of any table
} Extent;

// One of those streams for a page: cut to size, and with the rows' labels for people.
cJSON *stream_json_for_page(const Profile *profile, const Structure *structure, Extent extent);

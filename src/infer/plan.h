// The plan of a pattern: the steps of one typical pass, and the place of each in its outline.
#pragma once

#include "infer/layers.h"
#include "infer/outline.h"

enum { LONGEST_PASS = 1 << 15, MOST_PLANS = 64 };

typedef struct {
    int32_t slot;
    int32_t layer;
} Placement;

typedef struct {
    Steps steps;
    Layers layers;
    Placement *placements; // by step
    Outline outline;
    bool only_layers; // nothing stands between its passes

    // The patterns of its passes, once there are any: those of many tokens, and those of one.
    int32_t patterns[2];
    bool head_narrowed; // a pass had more rows in its layers than in its head
} Plan;

typedef ARRAY(Plan) Plans;

// Takes over `layers`.
Plan plan_new(StepView pass, Layers layers, Basis basis);
void plan_free(Plan *plan);
void plans_free(Plans *plans);

// Whether steps that follow the plan work on one token per sequence, as a decode step does.
// Sets `head_narrowed` if they show it.
bool plan_has_one_token(Plan *plan, StepView pass);

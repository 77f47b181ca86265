// What replay measured, and the change that gains most.
#pragma once

#include "analysis/replay.h"
#include "report/page.h"

// Unless `lists_all`, people get only the costliest ops and their trials.
void replay_print(Page *page, const Replay *replay, bool lists_all);

// One JSON object per top-level call, with its pass and layer.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// `only_pass` is a pass's number, or -1 for everything.
void export_jsonl(FILE *out, const Profile *profile, int64_t only_pass);

// Takes apart a profiling record of ZenDNN: of its oneDNN fork, 3.3 to 5.1, and of zendnnl.
#pragma once

#include "parse/dialect.h"

const char *zendnn_read(Slice text, const ReadContext *context, Reading *reading);
Opening zendnn_judge(Slice text);

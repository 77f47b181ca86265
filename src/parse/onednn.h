// Takes apart a record of oneDNN, of any version. The version is decided record by record.
#pragma once

#include "parse/dialect.h"

const char *onednn_read(Slice text, const ReadContext *context, Reading *reading);

// Undoes what terminals, trackers and editors do to a log on its way to us.
#pragma once

#include "base/text.h"

// The record without colour codes and Markdown's bold. If it had any, it is in `scratch`, which
// must be empty.
Slice paste_strip_marks(Slice record, Text *scratch);

// A line without its indent, its quote marks and a continuing backslash.
Slice paste_line_content(Slice line);

// Appends the next line of a wrapped record, with the blank that a word wrap swallowed.
void paste_rejoin(Text *record, Slice line);

// Whether a line holds only what the end of a wrapped number would.
bool paste_is_number_tail(Slice line);

// Whether a rejoined field has taken in a line's prefix, such as "[rank0]" or a date.
bool paste_has_prefix_inside(Slice field);

// Without the end of a JSON string's line, or the empty cells that pad a spreadsheet's row.
Slice paste_unwrap(Slice record);

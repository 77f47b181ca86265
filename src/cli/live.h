// What a terminal shows while a log is being read: a progress bar for a file, the top ops for a
// pipe. It keeps to the bottom lines of the screen, so other output scrolls above it undisturbed.
#pragma once

#include "input/reader.h"
#include "trace/builder.h"

typedef struct {
    bool enabled;
    double next_draw_ns;
    unsigned screen_rows;
    unsigned lines; // reserved at the bottom
    int suspensions;
} Live;

// It is enabled only where it cannot get in anything's way.
Live live_begin(void);

// Draws, if it is time to.
void live_update(Live *live, const Trace *trace, const Builder *builder, ReadProgress progress);
void live_end(Live *live);

// A bar, filled to the fraction `done`, in place of the panel.
void live_progress(Live *live, double done, const char *caption);

/* The live books, for a person and for Prometheus. The caller checks the stream. */
#pragma once

#include "live/live.h"

#include <stdio.h>

struct frame_shape {
    unsigned width, height; /* 0 is no limit; a height also makes it a terminal's frame */
    unsigned top;           /* rows in each table of sites, or 0 for the default */
    bool colour;
};

int top_frame_write(FILE *out, const struct live_view *view, const struct frame_shape *shape);

/* Series of this many books and lines at most; docs/monitoring.md states the bound. */
#define METRICS_BOOKS 256
#define METRICS_LINES 10

struct metrics_source {
    const char *tracer; /* a label on every series, so that one host's files never clash */
    const char *run_id; /* can be NULL */
    uint64_t wall_ns, interval_ns;
    bool recording; /* once false, only the counters are written */
};

void metrics_write(FILE *out, const struct live_view *view, const struct metrics_source *source);

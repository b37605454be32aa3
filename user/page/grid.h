/*
 * The instants that a page can tell apart. At first that is every nanosecond. Once there is too
 * much to keep, it is a list of them, and a time between two is stored as the earlier one plus 1
 * ns. It then compares with each listed instant as the true time does, so ranges between them are
 * exact.
 */
#pragma once

#include "analysis/summary.h"

/* Start with zeroes but for the summary. */
struct grid {
    const struct summary *summary;
    unsigned thinnings; /* each leaves some of the instants of the one before; 0 keeps all times */
    ARRAY(uint64_t) instants;
};

/* The ends of what the page shows. */
uint64_t page_start(const struct summary *summary);
uint64_t page_end(const struct summary *summary);

/* The time that stands for this one. Any before the page's start is 0. */
uint64_t grid_tick(const struct grid *grid, uint64_t time);
bool grid_can_thin(const struct grid *grid);
int grid_thin(struct grid *grid);
void grid_free(struct grid *grid);

/*
 * Spreads bars over the threads of a trace. Viewers drop slices that partly overlap on one thread,
 * and limit how deep they nest. Bars must be placed in the order of their ends.
 */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct lane {
    uint32_t number;
    uint32_t depth; /* of its last bar */
    uint64_t last_start, end;
    size_t stale_run; /* 0, or at least this many entries up to and including this one are stale */
};

/* Start with zeroes. */
struct lanes {
    ARRAY(struct lane) by_end; /* a lane that is used again leaves a stale entry behind */
    uint32_t count;
};

/* With `may_nest`, a bar can go inside the one before it if both end together. */
int lanes_place(struct lanes *lanes, uint64_t start, uint64_t end, bool may_nest, uint32_t *lane);
void lanes_free(struct lanes *lanes);

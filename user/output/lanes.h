/*
 * Spreads bars over the threads of a trace. Viewers drop slices that partly overlap on one thread,
 * and limit how deep they nest. Bars must be placed in the order of their ends.
 */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct lane {
    uint32_t number;
    uint64_t last_start, end;
    uint32_t depth; /* of its last bar */
};

/* Start with zeroes. */
struct lanes {
    ARRAY(struct lane) queue; /* from `first` on, by end */
    size_t first;
    uint32_t count;
};

/* With `may_nest`, a bar can go inside the one before it if both end together. */
int lanes_place(struct lanes *lanes, uint64_t start, uint64_t end, bool may_nest, uint32_t *lane);
void lanes_free(struct lanes *lanes);

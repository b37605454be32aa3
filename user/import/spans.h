/* A pool's segments: ranges of addresses that do not overlap. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#define MAX_SPANS 100000

struct span {
    uint64_t address, size;
    bool is_expandable; /* it joins a neighbour of its kind */
};

struct spans {
    ARRAY(struct span) sorted;
};

/* A change, in whole spans. */
struct span_change {
    struct span dropped[2], added[2];
    size_t dropped_count, added_count;
};

/* Each gives 1 if it is done, -1 on failure, and 0 if the span is not wholly free, or wholly held.
 */
int spans_add(struct spans *spans, struct span span, struct span_change *change);
int spans_remove(struct spans *spans, struct span span, struct span_change *change);

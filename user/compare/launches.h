/* Two runs, operator by operator or kernel by kernel. */
#pragma once

#include "compare/anchors.h"

/* One side can be NULL. */
struct anchor_pair {
    const struct anchor *base, *new;
};

/* Start with zeroes, and free it either way. */
struct launch_comparison {
    enum layer layer;
    struct anchors base, new;
    ARRAY(struct anchor_pair) pairs; /* by device, then in order */
};

int launches_compare(struct launch_comparison *comparison, const struct summary *base,
                     const struct summary *new, const struct compare_options *options);
void launch_comparison_free(struct launch_comparison *comparison);

static inline int64_t anchor_pair_change(const struct anchor_pair *pair)
{
    return (pair->new ? pair->new->bytes : 0) - (pair->base ? pair->base->bytes : 0);
}

/* msLeaks's rule: from step 2 on, a pool's least allocated bytes in a step against its most. */
#pragma once

#include "analysis/summary.h"

struct swing {
    uint32_t step;
    uint64_t least, most;
};

struct fluctuation {
    const struct book *book;
    struct swing min_gap, max_gap; /* the steps with the smallest and the largest ratio */
};

/* In the order of the summary's books. A book with no step to measure is left out. */
typedef ARRAY(struct fluctuation) fluctuation_list;

/* Free the array either way. */
int fluctuation_measure(fluctuation_list *list, const struct summary *summary);

static inline double swing_ratio(struct swing swing)
{
    return (double)swing.least / (double)swing.most;
}

/* msLeaks's rules for pool blocks that could have lived for less time, judged by their accesses. */
#pragma once

#include "analysis/block_list.h"

#define DEFAULT_IDLE_THRESHOLD 3000

enum inefficiency {
    EARLY_ALLOCATION,
    LATE_DEALLOCATION,
    TEMPORARY_IDLENESS,
    INEFFICIENCY_COUNT
};

struct inefficient_blocks {
    uint64_t accesses, inferred_accesses; /* to the blocks that the rules cover */
    uint64_t other_accesses;              /* to blocks of other layers */
    struct block_list list;               /* a block's detail has a bit for each inefficiency */
    struct site_shares by_kind[INEFFICIENCY_COUNT];
};

/* The vendor's label, such as "early_allocation". */
const char *inefficiency_name(enum inefficiency kind);

/* Free the result either way. */
int inefficient_find(struct inefficient_blocks *found, const struct summary *summary,
                     uint64_t idle_threshold);
void inefficient_free(struct inefficient_blocks *found);

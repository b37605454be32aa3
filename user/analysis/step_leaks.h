/* msLeaks's rule: a pool block from step 2 or later that is live as a later step ends. */
#pragma once

#include "analysis/block_list.h"

/* The pools that msLeaks checks step by step, and PyTorch's CPU allocator. */
bool layer_has_step_checks(enum layer layer);

struct step_leaks {
    /*
     * A block's step is the latest to have started before it, and its detail is the number of
     * kernels that its process had launched by then.
     */
    struct block_list list;
    uint64_t freed_blocks, freed_bytes; /* the part of them that was freed afterwards */
};

/* Free the result either way. */
int step_leaks_find(struct step_leaks *leaks, const struct summary *summary);
void step_leaks_free(struct step_leaks *leaks);

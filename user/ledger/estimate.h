/*
 * Sites under --sample-stacks. A site's own figures stay exact, and count the blocks whose stacks
 * were taken; the other blocks share their book's unsampled site. A block that was drawn at odds
 * of one in N stands for N, which gives each site an unbiased estimate.
 */
#pragma once

#include "base/util.h"

struct block;
struct fact_record;
struct site;

struct site_figures {
    uint64_t allocations, allocated_bytes, live_blocks, live_bytes, bytes_at_peak;
    uint64_t teardown_blocks, teardown_bytes;
};

/* What a site's drawn blocks stand for, beyond themselves. */
struct site_extra {
    struct site_figures figures;
    unsigned __int128 variance; /* of the estimate of its live bytes */
};

/* The size of --sample-stacks, or 0 if the fact is another. */
uint64_t sample_bytes_in(const struct fact_record *fact);

/* The ledger calls these for a chosen block whose `stack_odds` are not 0. `sign` is 1 or -1. */
void estimate_count_allocation(const struct block *block);
void estimate_count_live(const struct block *block, uint64_t sign);
void estimate_count_teardown(const struct block *block);

bool site_has_drawn_blocks(const struct site *site);
/* Any site can have unsampled blocks once its book has, even if none of its own were drawn. */
bool site_is_estimated(const struct site *site);
struct site_figures site_counts(const struct site *site);
/*
 * The figures to rank sites by, or to add up. They are the site's own unless it is estimated. The
 * unsampled site's are 0, since the others stand for its blocks.
 */
struct site_figures site_estimate(const struct site *site);
/* The standard error of its live bytes. */
uint64_t site_estimate_error(const struct site *site);

/*
 * Sites as a person ranks them. One line of Python can reach the allocator by dozens of native
 * paths, so a book's sites that have the same frames of the user's own code are taken together.
 */
#pragma once

#include "analysis/summary.h"

/* It holds its live blocks, and those from the steps that only the teardown freed. */
struct site_group {
    const struct site *largest;
    size_t order; /* of its first site in the summary */
    size_t stacks, holders;
    uint64_t allocations, held_blocks, held_bytes, live_bytes, bytes_at_peak;
    uint32_t live_steps; /* the most that any of its sites has */
};

struct site_groups {
    ARRAY(struct site_group) list; /* most held bytes first, then most bytes at the peak */
};

/* Release with array_free(&groups->list), also after a failure. */
int site_groups_of(struct site_groups *groups, const struct summary *summary);

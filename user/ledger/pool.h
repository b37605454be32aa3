/* What a pool holds on one device. The figures are the whole pool's, whichever blocks are chosen.
 */
#pragma once

#include "capture/record.h"

struct pool {
    bool has_totals;   /* its records carry its own figures */
    bool has_reserved; /* from those, or else from the segments that are tied to it */
    uint64_t reserved_bytes, peak_reserved_bytes;
    uint64_t allocated_bytes;     /* live, with blocks from before the attach if it has totals */
    uint64_t awaiting_bytes;      /* freed, but a stream still uses them */
    uint64_t bytes_before_attach; /* known only if it has totals */
    uint64_t disagreements;       /* records whose totals the book's blocks did not explain */

    /* For the ledger's own use. */
    uint64_t segment_bytes;       /* of the segments that are tied to it */
    uint64_t seen_awaiting_bytes; /* of the blocks whose frees were seen */
    int64_t unseen_bytes;         /* what its totals have and the book has not */
    bool had_segments;
    bool has_loose_blocks; /* one lay in no segment of its own, so those are not all known */
};

static inline bool pool_has_peak(const struct pool *pool)
{
    return pool->has_totals || pool->has_reserved;
}

/* Ready to be handed out again. Known only if `has_reserved`. */
static inline uint64_t pool_cached_bytes(const struct pool *pool)
{
    uint64_t in_use = pool->allocated_bytes + pool->awaiting_bytes;

    return pool->reserved_bytes - MIN(in_use, pool->reserved_bytes);
}

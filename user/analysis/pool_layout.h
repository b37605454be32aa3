/* A pool's segments at an instant, each with its blocks and gaps. */
#pragma once

#include "analysis/block_list.h"
#include "analysis/holder_options.h"

/* A stretch of a segment. */
struct extent {
    uint64_t address, size;
    const struct site *site; /* the summary's; NULL for a gap */
    bool awaits_stream;      /* its block was freed, and cannot be reused yet */
};

/* Neighbouring pieces of an expandable segment are one, since a block can span them. */
struct segment_layout {
    uint64_t address, size;
    bool expandable;
    uint64_t blocks, used_bytes, largest_gap;
    size_t first_extent, extent_count; /* they cover it, in order of address */
};

/* A site with blocks in segments that are mostly free, which the pool therefore cannot give back.
 */
struct pin {
    const struct site *site; /* the summary's */
    uint64_t blocks, bytes, segments;
    uint64_t pinned_bytes; /* its share of their free bytes, in proportion to its blocks' */
};

struct pool_layout {
    const struct book *book; /* the summary's */
    struct moment moment;
    uint64_t time;
    uint32_t step; /* 0 outside any */
    struct pool pool;
    /* Segments from before the attach are unknown, so the rest is about the others only. */
    bool covers_pool;
    /* False if the segments have more room than the pool says, and so blocks that were not seen. */
    bool knows_gaps;
    uint64_t largest_gap;
    uint64_t releasable_bytes; /* in segments, or pieces of them, that have no block */
    ARRAY(struct segment_layout) segments;
    ARRAY(struct extent) extents;
    ARRAY(struct pin) pins; /* most pinned bytes first; none unless `knows_gaps` */
};

typedef ARRAY(struct pool_layout) pool_layout_list;

/* Of each pool that the filter chose, or of `only` that one. Free the list either way. */
int pool_layouts_at(pool_layout_list *layouts, const struct summary *summary, struct moment moment,
                    const struct book *only);
void pool_layouts_free(pool_layout_list *layouts);

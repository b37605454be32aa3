/* When each site's blocks came and went: all of them in sums, and the foremost one by one. */
#pragma once

#include "page/page.h"

#define NEVER UINT64_MAX

struct kept_block {
    uint64_t id, address, size, born, died;
    uint32_t site, tid;
    uint32_t function; /* a text */
    enum reachability reachability;
};

struct lifetimes {
    struct page *page;
    struct grid grid;
    struct map cohorts; /* by a hash of the site and both ticks */
    struct map rows;    /* 1 + the page's, by the replay's site */
    ARRAY(struct kept_block) blocks;
    struct kept_block least; /* of those that were kept, once some were dropped */
    bool dropped_blocks;
};

struct lifetimes lifetimes_new(struct page *page);
/* A block of a replay has ended, or is left. A part of a mapping can leave others behind. */
int lifetimes_add(struct lifetimes *lifetimes, const struct block *block, uint64_t address,
                  uint64_t died, unsigned parts_left);
/* The members `cohorts` and `blocks`. */
int lifetimes_write(struct lifetimes *lifetimes);
void lifetimes_free(struct lifetimes *lifetimes);

/* Blocks that an analysis picked out during a replay, and their totals by site. */
#pragma once

#include "analysis/summary.h"

/* A rule can pick out most of a capture's blocks, so only this many are listed one by one. */
#define MAX_LISTED_BLOCKS 100000

struct noted_block {
    const struct site *site; /* the summary's */
    uint64_t id, address, size, time;
    uint32_t step; /* 0 outside any */
    uint8_t stack_odds;
    uint64_t detail; /* the analysis says what it is */
};

struct site_share {
    const struct site *site; /* the summary's */
    uint64_t blocks, bytes;
    uint64_t estimated_bytes; /* as site_estimate() has them */
};

/* All zeroes is an empty one. */
struct site_shares {
    uint64_t blocks, bytes;
    ARRAY(struct site_share) sites;
    struct map indexes;
};

struct block_list {
    ARRAY(struct noted_block) blocks;
    struct site_shares shares; /* of all that were added, listed or not */
};

struct noted_block note_block(const struct summary *summary, const struct block *block);

int site_shares_add(struct site_shares *shares, const struct noted_block *block);
/* Most bytes first. Nothing can be added afterwards. */
void site_shares_sort(struct site_shares *shares);
void site_shares_free(struct site_shares *shares);

int block_list_add(struct block_list *list, struct noted_block block);
/* The blocks go oldest first. */
void block_list_sort(struct block_list *list);
void block_list_free(struct block_list *list);

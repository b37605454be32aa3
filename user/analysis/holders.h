/* Who held each book's memory at an instant. */
#pragma once

#include "analysis/block_list.h"
#include "analysis/holder_options.h"

#define NOTABLE_BLOCKS 10

struct owner_share {
    const char *name;
    uint64_t blocks, bytes;
};

/* The foremost first. */
struct notable_blocks {
    size_t count;
    struct noted_block blocks[NOTABLE_BLOCKS];
};

struct holding {
    const struct book *book; /* the summary's */
    uint64_t time;
    uint32_t step;                         /* 0 outside any */
    struct site_shares shares;             /* of the traced blocks */
    ARRAY(struct owner_share) owners;      /* most bytes first */
    struct notable_blocks newest, largest; /* without the segments of pools */
    bool knows_older_bytes;
    uint64_t older_bytes; /* in blocks from before the attach, which are in none of the above */
    struct pool pool;
};

/* By process, layer and device. */
typedef ARRAY(struct holding) holding_list;

/* Of the books and blocks that the filter chose. Free the list either way. */
int holders_at(holding_list *holdings, const struct summary *summary, struct moment moment);
/* Of every book on the same device as this one, in any process, whatever the filter. */
int holders_beside(holding_list *holdings, const struct summary *summary, struct moment moment,
                   const struct book *book);
void holdings_free(holding_list *holdings);

/* Keeps the largest, or else the newest, of both. */
void notable_merge(struct notable_blocks *all, const struct notable_blocks *more, bool by_size);
/* Whether both are on one device of one machine. */
bool books_share_device(const struct summary *summary, const struct book *a, const struct book *b);

/* Lists that can outgrow the memory. Past a few megabytes, their items go to a temporary file. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#define SPOOL_MEMORY_BYTES (4 << 20)

/* Where spools keep their full pages, so that any number need one descriptor. Start with zeroes. */
struct spool_store {
    ARRAY(uint8_t) memory;
    uint64_t size;
    int fd; /* open once the size has passed SPOOL_MEMORY_BYTES */
};

struct spool {
    struct spool_store *store;
    size_t item_size;
    uint64_t count;
    ARRAY(uint64_t) pages; /* their offsets in the store */
    ARRAY(uint8_t) tail;   /* the items after the last full page */
};

#define SPOOL_OF(type, in_store) ((struct spool){in_store, sizeof(type)})

/* Reads a spool in order, if its items fit the buffer. Start with zeroes but for `spool`. */
struct spool_cursor {
    const struct spool *spool;
    uint64_t fetched; /* items */
    size_t taken, held;
    uint8_t buffer[1024];
};

int spool_push(struct spool *spool, const void *item);
int spool_replace(struct spool *spool, uint64_t index, const void *item);
/* Gives 1 with an item, 0 at the end, or -1. */
int spool_next(struct spool_cursor *cursor, void *item);
/* Leaves it empty. Its pages go only with the store. */
void spool_free(struct spool *spool);
void spool_store_free(struct spool_store *store);

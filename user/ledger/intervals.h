/* Ranges of addresses in a balanced tree. They can overlap, but each has a start of its own. */
#pragma once

#include "base/util.h"

/* All zeroes is an empty one. */
struct intervals {
    struct interval *root;
};

/* Replaces one of the same start. An empty range counts as one byte. */
int intervals_add(struct intervals *intervals, uint64_t start, uint64_t size);
void intervals_remove(struct intervals *intervals, uint64_t start);
void intervals_clear(struct intervals *intervals);

/* Of those that start before `high` and end after `low`, the last to start. False if none does. */
bool intervals_last(const struct intervals *intervals, uint64_t low, uint64_t high,
                    uint64_t *start);

static inline uint64_t end_of(uint64_t start, uint64_t size)
{
    return start + MIN(size, UINT64_MAX - start);
}

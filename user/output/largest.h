/* Picks the rows that a view has room for. */
#pragma once

#include "base/util.h"

#define MAX_CHOSEN 16

/* Keeps the heaviest of the items offered, in the order of their offer. The earlier wins a tie. */
struct largest {
    size_t limit; /* from 1 to MAX_CHOSEN */
    size_t count, left_out;
    struct {
        const void *item;
        uint64_t weight;
    } chosen[MAX_CHOSEN];
};

void largest_offer(struct largest *largest, const void *item, uint64_t weight);

/* Finds the ranges that cover an address. They can nest and overlap. All zeroes is empty. */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct indexed_range {
    uint64_t start, end;
    uint64_t reach; /* the highest end of this range and all before it */
    uintptr_t value;
};

struct range_index {
    ARRAY(struct indexed_range) ranges;
};

int range_index_add(struct range_index *index, uint64_t start, uint64_t end, uintptr_t value);
/* Comes between the last addition and the first search. */
void range_index_sort(struct range_index *index);
/* The covering range that starts last, or with `previous` the next after that one. */
const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address,
                                             const struct indexed_range *previous);
void range_index_free(struct range_index *index);

/* Sorting and searching arrays. */
#pragma once

#include "base/util.h"

static inline int compare_uint64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline int compare_size_t(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/*
 * How many items the condition holds for, in an array where those come first. bsearch() finds only
 * an equal item, and not the place of a missing one.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): it declares `item`
#define array_count_leading(item, array, condition)                                                \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array)->count; low_ < high_;) {                                       \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            __auto_type item = &(array)->items[middle_];                                           \
            if (condition)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
// NOLINTEND(bugprone-macro-parentheses)

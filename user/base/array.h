/* A growable array. All zeroes is an empty one; growing it moves its items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

int array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

#define array_item_size(array) sizeof(__typeof__(*(array)->items))

#define array_reserve(array, wanted)                                                               \
    ((wanted) <= (array)->capacity                                                                 \
         ? 0                                                                                       \
         : array_grow(&(array)->items, &(array)->capacity, (wanted), array_item_size(array)))

/* Appends a value. Gives 0, or -1 when memory runs out. */
#define array_push(array, ...)                                                                     \
    (array_reserve(array, (array)->count + 1)                                                      \
         ? -1                                                                                      \
         : ((array)->items[(array)->count++] = (__VA_ARGS__), 0))

#define array_last(array) (&(array)->items[(array)->count - 1])

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `item`
#define array_for_each(item, array)                                                                \
    for (__auto_type item = (array)->items; (item) && (item) < (array)->items + (array)->count;    \
         (item)++)
// NOLINTEND(bugprone-macro-parentheses)

#define array_sort(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, array_item_size(array), compare)       \
                    : (void)0)

#define array_free(array) (free((array)->items), (void)memset((array), 0, sizeof(*(array))))

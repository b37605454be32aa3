#include "base/array.h"

#include "base/error.h"
#include "base/util.h"

int array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = MAX(wanted, MAX(8, *capacity * 2));
    void *items;

    memcpy(&items, items_pointer, sizeof(items));
    items = reallocarray(items, grown, item_size);
    if (!items)
        return fail_no_memory();
    memcpy(items_pointer, &items, sizeof(items));
    *capacity = grown;
    return 0;
}

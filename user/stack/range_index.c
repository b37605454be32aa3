#include "stack/range_index.h"

#include "base/sorted.h"

int range_index_add(struct range_index *index, uint64_t start, uint64_t end, uintptr_t value)
{
    if (end <= start)
        return 0;
    return array_push(&index->ranges,
                      (struct indexed_range){.start = start, .end = end, .value = value});
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct indexed_range *)left)->start,
                   ((const struct indexed_range *)right)->start);
}

void range_index_sort(struct range_index *index)
{
    uint64_t reach = 0;

    array_sort(&index->ranges, compare_starts);
    array_for_each (range, &index->ranges)
        range->reach = reach = MAX(reach, range->end);
}

static size_t count_started(const struct range_index *index, uint64_t address)
{
    return array_count_leading(range, &index->ranges, range->start <= address);
}

const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address,
                                             const struct indexed_range *previous)
{
    const struct indexed_range *ranges = index->ranges.items;
    size_t left = previous ? (size_t)(previous - ranges) : count_started(index, address);

    while (left-- && ranges[left].reach > address)
        if (ranges[left].end > address)
            return &ranges[left];
    return NULL;
}

void range_index_free(struct range_index *index)
{
    array_free(&index->ranges);
}

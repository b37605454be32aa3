#include "ledger/segments.h"

size_t segments_from(const segment_list *segments, uint64_t address)
{
    size_t low = 0, high = segments->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (segments->items[middle].address + segments->items[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct segment *segment_at(const segment_list *segments, uint64_t address)
{
    size_t index = segments_from(segments, address);
    bool holds = index < segments->count && segments->items[index].address <= address;

    return holds ? &segments->items[index] : NULL;
}

#include "ledger/virtual.h"

void virtual_init(struct virtual_memory *memory)
{
    memory->reservations = MAP_OF(uint64_t);
    memory->mappings = MAP_OF(struct mapping);
    memory->handles = MAP_OF(struct handle);
    memory->vacated = MAP_OF(uint64_t);
    memory->ipc = MAP_OF(bool);
    memory->repinned = MAP_OF(uint64_t);
}

void virtual_release(struct virtual_memory *memory)
{
    map_clear(&memory->reservations);
    map_clear(&memory->mappings);
    intervals_clear(&memory->mapped_ranges);
    map_clear(&memory->handles);
    map_clear(&memory->vacated);
    map_clear(&memory->ipc);
    map_clear(&memory->repinned);
}

const struct mapping *virtual_last_mapping(const struct virtual_memory *memory, uint64_t low,
                                           uint64_t high)
{
    uint64_t start;

    if (!intervals_last(&memory->mapped_ranges, low, high, &start))
        return NULL;
    return map_find(&memory->mappings, start);
}

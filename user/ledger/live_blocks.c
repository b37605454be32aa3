/* The tables of live blocks. One gets an index by range when that is first asked of it. */
#include "ledger/ledger_state.h"

int blocks_put(struct process *process, uint64_t address, const struct block *block,
               struct block **placed)
{
    enum layer layer = block->site->book->layer;
    struct block_index *index = &process->indexes[layer][block->form];

    *placed = map_ensure(&process->blocks[layer][block->form], address);
    if (!*placed)
        return -1;
    **placed = *block;
    return index->kept ? intervals_add(&index->ranges, address, block->size) : 0;
}

void blocks_remove(struct process *process, enum layer layer, enum block_form form,
                   uint64_t address)
{
    map_remove(&process->blocks[layer][form], address);
    if (process->indexes[layer][form].kept)
        intervals_remove(&process->indexes[layer][form].ranges, address);
}

int blocks_last(struct process *process, enum layer layer, enum block_form form, uint64_t low,
                uint64_t high, struct block **found)
{
    const struct map *blocks = &process->blocks[layer][form];
    struct block_index *index = &process->indexes[layer][form];
    const struct block *block;
    uint64_t start;

    *found = NULL;
    if (!blocks->count)
        return 0;
    if (!index->kept)
        map_for_each (block, blocks)
            if (intervals_add(&index->ranges, block_address(block), block->size))
                return -1;
    index->kept = true;
    if (intervals_last(&index->ranges, low, high, &start))
        *found = map_find(blocks, start);
    return 0;
}

int blocks_holding(struct process *process, enum layer layer, uint64_t address,
                   struct block **found)
{
    uint64_t end = end_of(address, 1);

    if (blocks_last(process, layer, FORM_PLAIN, address, end, found))
        return -1;
    if (*found || layer != LAYER_HAL)
        return 0;
    const struct mapping *mapping = virtual_last_mapping(&process->virtual_memory, address, end);
    *found = mapping ? handle_block_of(process, mapping) : NULL;
    return 0;
}

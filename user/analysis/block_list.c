#include "analysis/block_list.h"

#include "analysis/book_order.h"
#include "analysis/replay.h"

struct noted_block note_block(const struct summary *summary, const struct block *block)
{
    return (struct noted_block){
        .site = replay_original_site(summary, block->site),
        .id = block->id,
        .address = block_address(block),
        .size = block->size,
        .time = block->time,
        .step = block_step(block),
        .stack_odds = block->stack_odds,
    };
}

int site_shares_add(struct site_shares *shares, const struct noted_block *block)
{
    const struct site *site = block->site;
    uint64_t bytes = block->size;

    if (!shares->sites.count)
        shares->indexes = MAP_OF(size_t);
    size_t *number = map_ensure(&shares->indexes, (uintptr_t)site);
    if (!number || (!*number && array_push(&shares->sites, (struct site_share){site})))
        return -1;
    if (!*number)
        *number = shares->sites.count;
    shares->sites.items[*number - 1].blocks++;
    shares->sites.items[*number - 1].bytes += bytes;
    shares->sites.items[*number - 1].estimated_bytes +=
        site->unsampled ? 0 : bytes << block->stack_odds;
    shares->blocks++;
    shares->bytes += bytes;
    return 0;
}

static int compare_shares(const void *left, const void *right)
{
    const struct site_share *a = left, *b = right;

    return COMPARE(b->estimated_bytes, a->estimated_bytes) ?: site_order(a->site, b->site);
}

void site_shares_sort(struct site_shares *shares)
{
    map_clear(&shares->indexes);
    array_sort(&shares->sites, compare_shares);
}

void site_shares_free(struct site_shares *shares)
{
    map_clear(&shares->indexes);
    array_free(&shares->sites);
}

int block_list_add(struct block_list *list, struct noted_block block)
{
    if (list->blocks.count < MAX_LISTED_BLOCKS && array_push(&list->blocks, block))
        return -1;
    return site_shares_add(&list->shares, &block);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(((const struct noted_block *)left)->id, ((const struct noted_block *)right)->id);
}

void block_list_sort(struct block_list *list)
{
    array_sort(&list->blocks, compare_ids);
    site_shares_sort(&list->shares);
}

void block_list_free(struct block_list *list)
{
    array_free(&list->blocks);
    site_shares_free(&list->shares);
}

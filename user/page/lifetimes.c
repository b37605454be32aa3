#include "page/lifetimes.h"

#include "analysis/libraries.h"
#include "analysis/replay.h"
#include "base/error.h"
#include "ledger/carry.h"
#include "page/document.h"

#include <inttypes.h>
#include <xxhash.h>

/* A site's blocks that came at one tick and went at another. */
struct cohort {
    uint64_t site, born, died;
    uint64_t blocks; /* it wraps: an unmap that splits a mapping counts as -1 */
    uint64_t bytes;
};

struct lifetimes lifetimes_new(struct page *page)
{
    return (struct lifetimes){page, {page->summary}, MAP_OF(struct cohort), MAP_OF(uint32_t)};
}

static int count_cohort(struct lifetimes *lifetimes, struct cohort more)
{
    const struct grid *grid = &lifetimes->grid;

    more.born = grid_tick(grid, more.born);
    more.died = more.died == NEVER ? NEVER : grid_tick(grid, more.died);
    /* Blocks that were live at no instant count only in their library's totals. */
    if (grid->thinnings && more.born == more.died)
        more.site = lifetimes->page->sites.items[more.site].rest;

    const uint64_t key[] = {more.site, more.born, more.died};
    struct cohort *cohort = map_ensure(&lifetimes->cohorts, XXH3_64bits(key, sizeof(key)));
    if (!cohort)
        return -1;
    more.blocks += cohort->blocks;
    more.bytes += cohort->bytes;
    *cohort = more;
    return 0;
}

static int thin_cohorts(struct lifetimes *lifetimes)
{
    struct map finer = lifetimes->cohorts;
    const struct cohort *cohort;
    int status = grid_thin(&lifetimes->grid);

    lifetimes->cohorts = MAP_OF(struct cohort);
    map_for_each (cohort, &finer)
        status = status ?: count_cohort(lifetimes, *cohort);
    map_clear(&finer);
    return status;
}

/* The unreachable first, then those never freed, then by size. */
static int compare_importance(const void *left, const void *right)
{
    const struct kept_block *a = left, *b = right;

    return COMPARE(b->reachability >= REACH_LOST, a->reachability >= REACH_LOST) ?:
           COMPARE(b->died == NEVER, a->died == NEVER) ?: COMPARE(b->size, a->size) ?:
           COMPARE(a->id, b->id);
}

static void drop_blocks(struct lifetimes *lifetimes)
{
    array_sort(&lifetimes->blocks, compare_importance);
    lifetimes->blocks.count = lifetimes->page->limits->blocks;
    lifetimes->least = *array_last(&lifetimes->blocks);
    lifetimes->dropped_blocks = true;
}

static int keep_block(struct lifetimes *lifetimes, struct kept_block kept,
                      const struct block *block)
{
    struct page *page = lifetimes->page;
    const struct grid *grid = &lifetimes->grid;

    if (lifetimes->dropped_blocks && compare_importance(&kept, &lifetimes->least) > 0)
        return 0;
    /* No range can hold its start without its end. */
    if (kept.died != NEVER && grid_tick(grid, kept.born) == grid_tick(grid, kept.died))
        return 0;
    kept.function = stacks_text(&page->stacks, called_function(&page->summary->dictionary, block));
    if (array_push(&lifetimes->blocks, kept))
        return -1;
    if (lifetimes->blocks.count == 2 * page->limits->blocks)
        drop_blocks(lifetimes);
    return 0;
}

int lifetimes_add(struct lifetimes *lifetimes, const struct block *block, uint64_t address,
                  uint64_t died, unsigned parts_left)
{
    const struct page *page = lifetimes->page;
    uint32_t *number = map_ensure(&lifetimes->rows, (uintptr_t)block->site);

    if (!number)
        return -1;
    if (!*number)
        *number =
            (uint32_t)(page_site_index(page, replay_original_site(page->summary, block->site)) + 1);
    if (!*number || !block_is_chosen(block))
        return 0;

    struct cohort cohort = {*number - 1, block->time, died, 1 - (uint64_t)parts_left, block->size};
    struct kept_block kept = {
        block->id, address,     block->size, block->time,
        died,      *number - 1, block->tid,  .reachability = block->reachability};
    if (count_cohort(lifetimes, cohort) || keep_block(lifetimes, kept, block))
        return -1;
    while (lifetimes->cohorts.count > page->limits->cohorts && grid_can_thin(&lifetimes->grid))
        if (thin_cohorts(lifetimes))
            return -1;
    return 0;
}

/*
 * A rolled capture still counts the blocks that came and went among its dropped events. They are
 * what each library's cohorts lack of its sites' totals, and are put at the very start.
 */
static int count_dropped_blocks(struct lifetimes *lifetimes)
{
    const struct page *page = lifetimes->page;
    struct cohort *missing = calloc(page->sites.count + 1, sizeof(*missing));
    const struct cohort *known;
    int status = 0;

    if (!missing)
        return fail_no_memory();
    array_for_each (listed, &page->summary->sites) {
        uint32_t rest = page->sites.items[page_site_index(page, listed->site)].rest;

        missing[rest].blocks += listed->site->allocations;
        missing[rest].bytes += listed->site->allocated_bytes;
    }
    map_for_each (known, &lifetimes->cohorts) {
        missing[page->sites.items[known->site].rest].blocks -= known->blocks;
        missing[page->sites.items[known->site].rest].bytes -= known->bytes;
    }
    for (size_t i = 0; !status && i < page->sites.count; i++) {
        missing[i].site = i;
        if (missing[i].blocks || missing[i].bytes)
            status = count_cohort(lifetimes, missing[i]);
    }
    free(missing);
    return status;
}

static int compare_cohorts(const void *left, const void *right)
{
    const struct cohort *a = left, *b = right;

    return COMPARE(a->born, b->born) ?: COMPARE(a->died, b->died) ?: COMPARE(a->site, b->site);
}

static int write_cohorts(const struct lifetimes *lifetimes)
{
    struct json *json = lifetimes->page->json;
    ARRAY(struct cohort) list = {0};
    const struct cohort *each;

    map_for_each (each, &lifetimes->cohorts) {
        if (array_push(&list, *each)) {
            array_free(&list);
            return -1;
        }
    }
    array_sort(&list, compare_cohorts);
    fprintf(json->out, ",\"cohorts\":{\"count\":%zu", list.count);
    WRITE_COLUMN(json, "grid", instant, &lifetimes->grid.instants, *instant);
    WRITE_COLUMN(json, "site", cohort, &list, cohort->site);
    WRITE_COLUMN(json, "born", cohort, &list,
                 cohort->born - (cohort == list.items ? 0 : cohort[-1].born));
    WRITE_COLUMN(json, "life", cohort, &list,
                 cohort->died == NEVER ? NEVER : cohort->died - cohort->born);
    WRITE_COLUMN(json, "blocks", cohort, &list, cohort->blocks);
    WRITE_COLUMN(json, "bytes", cohort, &list, cohort->bytes);
    fputc('}', json->out);
    array_free(&list);
    return 0;
}

static int compare_blocks(const void *left, const void *right)
{
    const struct kept_block *a = left, *b = right;

    return COMPARE(a->id, b->id) ?: COMPARE(a->address, b->address);
}

static void write_blocks(struct lifetimes *lifetimes)
{
    struct json *json = lifetimes->page->json;
    __auto_type blocks = &lifetimes->blocks;

    if (blocks->count > lifetimes->page->limits->blocks)
        drop_blocks(lifetimes);
    array_sort(blocks, compare_blocks);
    fprintf(json->out, ",\"blocks\":{\"whole\":%s", lifetimes->dropped_blocks ? "false" : "true");
    WRITE_COLUMN(json, "id", block, blocks,
                 block->id - (block == blocks->items ? 0 : block[-1].id));
    WRITE_COLUMN(json, "born", block, blocks,
                 block->born - (block == blocks->items ? 0 : block[-1].born));
    WRITE_COLUMN(json, "life", block, blocks,
                 block->died == NEVER ? NEVER : block->died - block->born);
    WRITE_COLUMN(json, "addressHigh", block, blocks, block->address >> 32);
    WRITE_COLUMN(json, "addressLow", block, blocks, block->address & UINT32_MAX);
    WRITE_COLUMN(json, "size", block, blocks, block->size);
    WRITE_COLUMN(json, "site", block, blocks, block->site);
    WRITE_COLUMN(json, "tid", block, blocks, block->tid);
    WRITE_COLUMN(json, "function", block, blocks, block->function);
    WRITE_COLUMN(json, "reachability", block, blocks, block->reachability);
    fputc('}', json->out);
}

int lifetimes_write(struct lifetimes *lifetimes)
{
    if (ledger_dropped(lifetimes->page->summary->ledger)->any && count_dropped_blocks(lifetimes))
        return -1;
    write_blocks(lifetimes);
    return write_cohorts(lifetimes);
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    grid_free(&lifetimes->grid);
    map_clear(&lifetimes->cohorts);
    map_clear(&lifetimes->rows);
    array_free(&lifetimes->blocks);
}

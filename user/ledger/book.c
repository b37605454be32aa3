#include "ledger/book.h"

#include "base/error.h"
#include "base/hot_path.h"
#include "ledger/layer.h"
#include "ledger/process.h"

struct book *book_new(const struct process *process, enum layer layer, int32_t device,
                      bool compares_sites)
{
    struct book *book = malloc(sizeof(*book));

    if (!book) {
        fail_no_memory();
        return NULL;
    }
    *book = (struct book){
        .process = process,
        .layer = layer,
        .device = device,
        .site_by_stack = MAP_OF(struct site *),
    };
    step_table_init(&book->steps, compares_sites);
    return book;
}

void book_free(struct book *book)
{
    array_for_each (site, &book->sites)
        free(*site);
    array_free(&book->sites);
    step_table_free(&book->steps);
    map_clear(&book->site_by_stack);
    free(book);
}

static struct site *add_site(struct book *book, const struct memory_record *call)
{
    struct site *site = malloc(sizeof(*site));

    if (!site || array_push(&book->sites, site)) {
        free(site);
        fail_no_memory();
        return NULL;
    }
    *site = (struct site){
        .book = book,
        .stack = call->stack,
        .unsampled = call->unsampled,
        .owner_module = call->owner_module,
        .api = call->api,
        .owner = call->owner,
    };
    if (site->unsampled)
        book->unsampled = site;
    return site;
}

struct site *book_site_of(struct book *book, const struct memory_record *call)
{
    struct site **known = map_ensure(&book->site_by_stack, site_key(call->stack, call->unsampled));

    if (known && !*known)
        *known = add_site(book, call);
    if (!known || !*known)
        return NULL;
    (*known)->stack_lost |= call->stack_lost;
    (*known)->mixed_owners |= (*known)->owner_module != call->owner_module;
    if ((*known)->api != call->api)
        (*known)->api = 0;
    if ((*known)->owner != call->owner)
        (*known)->owner = 0;
    return *known;
}

/*
 * A new peak only advances the book's epoch. A site that has not changed since then still holds
 * what it held at that peak, so the figure is saved just before its next change.
 */
static void save_bytes_at_peak(struct site *site)
{
    if (site->peak_epoch == site->book->peak_epoch)
        return;
    site->bytes_at_peak = site->live_bytes;
    site->extra.figures.bytes_at_peak = site->extra.figures.live_bytes;
    site->peak_epoch = site->book->peak_epoch;
}

static inline void count_unreachable(const struct block *block, uint64_t blocks, uint64_t bytes)
{
    struct site *site = block->site;

    if (block->reachability < REACH_LOST || !block->chosen)
        return;
    site->unreachable_blocks += blocks;
    site->unreachable_bytes += bytes;
    if (block->reachability == REACH_INDIRECTLY_LOST)
        site->indirect_blocks += blocks;
}

void book_set_reachability(struct block *block, enum reachability reachability)
{
    count_unreachable(block, (uint64_t)-1, -block->size);
    block->reachability = reachability;
    count_unreachable(block, 1, block->size);
}

void book_count_parts(const struct block *block, int parts)
{
    if (!block->chosen)
        return;
    block->site->live_blocks += (uint64_t)parts;
    block->site->book->live_blocks += (uint64_t)parts;
    count_unreachable(block, (uint64_t)parts, 0);
}

/* `sign` is 1 or -1: the arithmetic wraps, so one path both adds a block and takes it away. */
static void count_live(const struct block *block, uint64_t sign, const struct step *step)
{
    struct site *site = block->site;
    struct book *book = site->book;
    uint64_t bytes = sign * block->size;

    if (!block_is_chosen(block))
        return;
    save_bytes_at_peak(site);
    count_unreachable(block, sign, bytes);
    if (block->stack_odds)
        estimate_count_live(block, sign);
    site->live_blocks += sign;
    site->live_bytes += bytes;
    book->live_blocks += sign;
    book->live_bytes += bytes;
    if (book->live_bytes > book->peak_bytes) {
        book->peak_bytes = book->live_bytes;
        book->peak_epoch++;
    }
    if (book->live_bytes > book->kept_peak_bytes && sign == 1) {
        book->kept_peak_bytes = book->live_bytes;
        book->peak_time = block->time;
        book->peak_block = block->id;
    }
    if (!block->step_row || block->step_row == DROPPED_ROW)
        return;
    struct step_row *row = &book->steps.rows.items[block->step_row - 1];
    row->never_freed += bytes;
    if (block->latest_step == step->number)
        row->not_freed_in_step += bytes;
}

static int count_in_step(const struct block *block, const struct step *step, uint64_t allocated,
                         uint64_t freed)
{
    struct book *book = block->site->book;
    /* Or the draw alone would make sites differ from step to step. */
    const struct site *site = block->stack_odds && book->unsampled ? book->unsampled : block->site;

    return step_table_count(&book->steps, step, site, allocated, freed);
}

HOT_PATH int book_allocate(struct block *block, const struct step *step)
{
    struct book *book = block->site->book;

    if (count_in_step(block, step, block->size, 0))
        return -1;
    if (step->group && step->chosen)
        block->step_row = (uint32_t)book->steps.rows.count;
    else if (step->is_partial && step->chosen)
        block->step_row = DROPPED_ROW;
    book->allocations += step->chosen;
    block->site->allocations += step->chosen;
    block->site->allocated_bytes += step->chosen ? block->size : 0;
    if (block->stack_odds && step->chosen)
        estimate_count_allocation(block);
    count_live(block, 1, step);
    return 0;
}

void book_take_over(const struct block *block)
{
    struct site *site = block->site;

    site->book->steps.live_bytes += block->size;
    if (!block->chosen)
        return;
    book_count_parts(block, 1);
    count_unreachable(block, 0, block->size);
    if (block->stack_odds)
        estimate_count_live(block, 1);
    site->live_bytes += block->size;
    site->book->live_bytes += block->size;
}

HOT_PATH int book_release(const struct block *block, const struct step *step)
{
    count_live(block, (uint64_t)-1, step);
    return count_in_step(block, step, 0, block->size);
}

int book_restore(const struct block *block, const struct step *step)
{
    count_live(block, 1, step);
    return count_in_step(block, step, 0, -block->size);
}

int book_settle(struct book *book)
{
    array_for_each (site, &book->sites)
        save_bytes_at_peak(*site);
    return step_table_finish(&book->steps);
}

const char *site_owner(const struct site *site)
{
    bool has_one = site->book->layer == LAYER_HAL && !site->mixed_owners;

    return has_one ? owner_module_name(site->owner_module) : NULL;
}

/* ATB only borrows its caller's memory. The newest segment may not have had a block yet. */
bool site_holds_segments(const struct site *site)
{
    return site->pool && site->pool->layer != LAYER_ATB && site->segments + 1 >= site->allocations;
}

bool site_was_scanned(const struct site *site)
{
    return site->book->layer == LAYER_HEAP && site->book->process->scan.done;
}

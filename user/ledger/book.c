#include "ledger/book.h"

#include "base/error.h"
#include "ledger/layer.h"

struct book *book_new(const struct process *process, enum layer layer, int32_t device)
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
    return book;
}

void book_free(struct book *book)
{
    array_for_each (site, &book->sites)
        free(*site);
    array_free(&book->sites);
    array_free(&book->steps);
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
    *site = (struct site){.book = book, .stack = call->stack, .owner_module = call->owner_module};
    return site;
}

struct site *book_site_of(struct book *book, const struct memory_record *call)
{
    struct site **known = map_ensure(&book->site_by_stack, call->stack);

    if (known && !*known)
        *known = add_site(book, call);
    if (!known || !*known)
        return NULL;
    (*known)->stack_lost |= call->stack_lost;
    (*known)->mixed_owners |= (*known)->owner_module != call->owner_module;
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
    site->peak_epoch = site->book->peak_epoch;
}

/* `sign` is 1 or -1: the arithmetic wraps, so one path both adds a block and takes it away. */
static void count_live(const struct block *block, uint64_t sign, uint32_t open_step)
{
    struct site *site = block->site;
    struct book *book = site->book;
    uint64_t bytes = sign * block->size;

    save_bytes_at_peak(site);
    site->live_blocks += sign;
    site->live_bytes += bytes;
    book->live_blocks += sign;
    book->live_bytes += bytes;
    if (book->live_bytes > book->peak_bytes) {
        book->peak_bytes = book->live_bytes;
        book->peak_epoch++;
    }
    if (!block->step_row)
        return;
    struct step_row *row = &book->steps.items[block->step_row - 1];
    row->never_freed += bytes;
    if (row->step == open_step)
        row->not_freed_in_step += bytes;
}

int book_allocate(struct block *block, uint32_t open_step)
{
    struct book *book = block->site->book;

    if (open_step) {
        bool has_row = book->steps.count && array_last(&book->steps)->step == open_step;
        if (!has_row && array_push(&book->steps, (struct step_row){.step = open_step}))
            return -1;
        array_last(&book->steps)->allocated += block->size;
        block->step_row = (uint32_t)book->steps.count;
    }
    book->allocations++;
    block->site->allocations++;
    count_live(block, 1, open_step);
    return 0;
}

void book_release(const struct block *block, uint32_t open_step)
{
    count_live(block, (uint64_t)-1, open_step);
}

void book_restore(const struct block *block, uint32_t open_step)
{
    count_live(block, 1, open_step);
}

void book_settle(struct book *book)
{
    array_for_each (site, &book->sites)
        save_bytes_at_peak(*site);
}

const char *site_owner(const struct site *site)
{
    bool has_one = site->book->layer == LAYER_HAL && !site->mixed_owners;

    return has_one ? owner_module_name(site->owner_module) : NULL;
}

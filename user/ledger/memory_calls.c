/* Allocations, and the books and sites that they make. */
#include "base/hot_path.h"
#include "ledger/ledger_state.h"

bool ledger_shows_layer(const struct ledger *ledger, const struct process *process,
                        enum layer layer)
{
    return process->visible && filter_has_layer(ledger->options.filter, layer);
}

bool ledger_shows_device(const struct ledger *ledger, int32_t device)
{
    return device_set_has(&ledger->recorded_devices, device) &&
           device_set_has(&ledger->options.filter->devices, device);
}

struct book *ledger_book(const struct ledger *ledger, struct process *process, enum layer layer,
                         int32_t device)
{
    struct book *book = process_find_book(process, layer, device);

    if (book)
        return book;
    book = book_new(process, layer, device, ledger->options.compares_sites);
    if (!book)
        return NULL;
    if (array_push(&process->books, book)) {
        book_free(book);
        return NULL;
    }
    book->only_chosen_steps = filter_limits_time(ledger->options.filter);
    book->visible =
        ledger_shows_layer(ledger, process, layer) && ledger_shows_device(ledger, device);
    return book;
}

static bool lost_its_stack(const struct ledger *ledger, const struct memory_record *call)
{
    /* The live books give their ledgers no stacks. */
    bool is_defined = call->stack && call->stack <= ledger->python_lost.count;

    return call->stack_lost || (is_defined && ledger->python_lost.items[call->stack - 1]);
}

struct site *ledger_site(struct ledger *ledger, struct process *process,
                         const struct memory_record *call)
{
    int32_t device = layer_is_host_only(call->layer) ? DEVICE_HOST : call->device;

    if (device == DEVICE_UNKNOWN && layer_is_pool(call->layer) &&
        pool_find_device(process, call->address, &device))
        return NULL;
    struct book *book = ledger_book(ledger, process, call->layer, device);
    if (!book)
        return NULL;
    ledger->totals.lost_stacks +=
        book->visible && process->steps.open.chosen && lost_its_stack(ledger, call);
    return book_site_of(book, call);
}

int ledger_note_repinned(struct process *process, uint64_t address)
{
    uint64_t *count = map_ensure(&process->virtual_memory.repinned, address);

    if (count)
        ++*count;
    return count ? 0 : -1;
}

/* The free of the block that was at the address has been missed. */
static int displace(struct process *process, const struct block *block)
{
    block->site->book->inconsistencies += block->chosen;
    if (block->was_segment && block->form == FORM_PLAIN &&
        pool_drop_segments(process, block_address(block), block->size))
        return -1;
    return book_release(block, &process->steps.open);
}

static int note_in_pool(struct process *process, const struct memory_record *call,
                        const struct block *block)
{
    struct placed_block awaited;

    pool_stop_awaiting(process, call->layer, call->address, &awaited);
    if (pool_place_block(process, block))
        return -1;
    pool_update(block->site->book, call, false);
    return 0;
}

static int add_block(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct memory_record *call = &record->memory;
    const struct step *step = &process->steps.open;
    struct block_index *index = &process->indexes[call->layer][call->form];
    struct site *site = ledger_site(ledger, process, call);
    struct block *block =
        site ? map_ensure(&process->blocks[call->layer][call->form], call->address) : NULL;

    if (!block)
        return -1;
    /* Only if there is one, since reading a value that has just been cleared stalls the processor.
     */
    struct placed_block replaced;
    replaced.block.site = NULL;
    if (block->site)
        replaced = (struct placed_block){call->address, *block};
    *block = (struct block){
        .site = site,
        .id = ++ledger->block_count,
        .size = call->size,
        .time = record->time,
        .requested = call->requested,
        .latest_step = process->steps.latest,
        .tid = record->tid,
        .api = call->api,
        .stack_odds = call->stack_odds,
        .form = call->form,
        .chosen = step->chosen,
    };
    if ((replaced.block.site && displace(process, &replaced.block)) || book_allocate(block, step) ||
        (index->kept && intervals_add(&index->ranges, call->address, call->size)) ||
        (layer_is_pool(call->layer) && note_in_pool(process, call, block)))
        return -1;
    struct event event = {record, process, site->book, block,
                          .replaced = replaced.block.site ? &replaced.block : NULL};
    return ledger_announce_call(ledger, &event, step->chosen);
}

HOT_PATH int ledger_on_allocation(struct ledger *ledger, struct process *process,
                                  const struct record *record)
{
    const struct memory_record *call = &record->memory;
    struct block *holder;

    if (call->form == FORM_MAPPED && end_of(call->address, call->size) == call->address)
        return 0; /* no unmap could ever cover it */
    if (call->form == FORM_MAPPED && pages_clear(ledger, process, record, NULL))
        return -1;
    if (call->layer == LAYER_HAL && call->form == FORM_HANDLE &&
        !handle_add(&process->virtual_memory, call->address))
        return -1;
    if (call->layer == LAYER_HAL && call->form == FORM_REGISTERED) {
        if (blocks_holding(process, LAYER_HAL, call->address, &holder))
            return -1;
        if (holder && holder->site->book->device == DEVICE_HOST)
            return ledger_note_repinned(process, call->address);
    }
    return add_block(ledger, process, record);
}

int ledger_on_failed_allocation(struct ledger *ledger, struct process *process,
                                const struct record *record)
{
    if (!process->steps.open.chosen)
        return 0;
    struct site *site = ledger_site(ledger, process, &record->memory);
    if (!site)
        return -1;
    site->failed++;
    site->book->failed++;
    return ledger_announce_call(ledger, &(struct event){record, process, site->book}, true);
}

/* Allocations and frees, and what they do to blocks and books. */
#include "ledger/ledger_state.h"

static bool shows_layer(const struct ledger *ledger, const struct process *process,
                        enum layer layer)
{
    return process->visible && filter_has_layer(ledger->options.filter, layer);
}

static bool shows_device(const struct ledger *ledger, int32_t device)
{
    return device_set_has(&ledger->recorded_devices, device) &&
           device_set_has(&ledger->options.filter->devices, device);
}

static int announce_stray(struct ledger *ledger, const struct process *process,
                          const struct record *record)
{
    enum layer layer = record->memory.layer;

    if (!shows_layer(ledger, process, layer) ||
        (layer_is_host_only(layer) && !shows_device(ledger, DEVICE_HOST)))
        return 0;
    return ledger_announce_call(ledger, &(struct event){record, process},
                                process->steps.open.chosen);
}

static struct book *ensure_book(const struct ledger *ledger, struct process *process,
                                enum layer layer, int32_t device)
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
    book->only_chosen_steps = ledger->options.filter->steps.spans.count;
    book->visible = shows_layer(ledger, process, layer) && shows_device(ledger, device);
    return book;
}

static bool lost_its_stack(const struct ledger *ledger, const struct memory_record *call)
{
    return call->stack_lost || (call->stack && ledger->python_lost.items[call->stack - 1]);
}

static struct site *ensure_site(struct ledger *ledger, struct process *process,
                                const struct memory_record *call)
{
    int32_t device = layer_is_host_only(call->layer) ? DEVICE_HOST : call->device;
    struct book *book = ensure_book(ledger, process, call->layer, device);

    if (!book)
        return NULL;
    ledger->totals.lost_stacks +=
        book->visible && process->steps.open.chosen && lost_its_stack(ledger, call);
    return book_site_of(book, call);
}

int ledger_on_allocation(struct ledger *ledger, struct process *process,
                         const struct record *record)
{
    const struct memory_record *call = &record->memory;
    const struct step *step = &process->steps.open;
    struct site *site = ensure_site(ledger, process, call);
    struct block *block =
        site ? map_ensure(&process->blocks[call->layer][call->form], call->address) : NULL;

    if (!block)
        return -1;
    if (block->site) {
        block->site->book->inconsistencies += block_is_chosen(block);
        if (book_release(block, step))
            return -1;
    }
    *block = (struct block){
        .site = site,
        .id = ++ledger->block_count,
        .size = call->size,
        .time = record->time,
        .latest_step = process->steps.latest,
        .tid = record->tid,
        .chosen = step->chosen,
    };
    if (book_allocate(block, step))
        return -1;
    return ledger_announce_call(ledger, &(struct event){record, process, site->book, block},
                                step->chosen);
}

int ledger_on_failed_allocation(struct ledger *ledger, struct process *process,
                                const struct record *record)
{
    if (!process->steps.open.chosen)
        return 0;
    struct site *site = ensure_site(ledger, process, &record->memory);
    if (!site)
        return -1;
    site->failed++;
    site->book->failed++;
    return ledger_announce_call(ledger, &(struct event){record, process, site->book}, true);
}

static bool take_skipped_free(struct ledger *ledger)
{
    const struct positions *skipped = ledger->options.skipped_frees;

    if (!skipped || ledger->next_skipped_free == skipped->sorted.count ||
        skipped->sorted.items[ledger->next_skipped_free] != ledger->position)
        return false;
    ledger->next_skipped_free++;
    return true;
}

int ledger_on_free(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct memory_record *call = &record->memory;
    const struct block *block = map_find(&process->blocks[call->layer][call->form], call->address);
    struct last_free *last = map_ensure(&process->last_frees, pack_pair(record->tid, call->layer));

    if (!last)
        return -1;
    *last = (struct last_free){
        .position = ledger->position,
        .address = call->address,
        .block = block ? *block : (struct block){0},
        .skipped = take_skipped_free(ledger),
        .counted = block ? block_is_chosen(block) : process->steps.open.chosen,
    };
    if (last->skipped)
        return 0;
    if (!block) {
        process->strays[call->layer].unmatched += last->counted;
        return announce_stray(ledger, process, record);
    }
    struct book *book = block->site->book;
    book->frees += last->counted;
    if (block->step_row && steps_are_over(&process->steps)) {
        block->site->teardown_blocks++;
        block->site->teardown_bytes += block->size;
    }
    if (book_release(block, &process->steps.open))
        return -1;
    map_remove(&process->blocks[call->layer][call->form], call->address);
    return ledger_announce_call(ledger, &(struct event){record, process, book, &last->block},
                                last->counted);
}

static int take_back(struct process *process, enum layer layer, const struct last_free *last)
{
    if (!last->block.site) {
        process->strays[layer].unmatched -= last->counted;
        return 0;
    }
    struct book *book = last->block.site->book;
    struct block *block = map_ensure(&process->blocks[layer][FORM_PLAIN], last->address);
    if (!block)
        return -1;
    book->frees -= last->counted;
    if (block->site) {
        book->inconsistencies++; /* the address was handed out again in the meantime */
        return 0;
    }
    *block = last->block;
    return book_restore(block, &process->steps.open);
}

int ledger_on_failed_free(struct ledger *ledger, struct process *process,
                          const struct record *record)
{
    const struct memory_record *call = &record->memory;
    uint64_t thread_key = pack_pair(record->tid, call->layer);
    const struct last_free *last = map_find(&process->last_frees, thread_key);

    if (last && last->address == call->address) {
        if (!last->skipped && (array_push(&ledger->failed_frees.sorted, last->position) ||
                               take_back(process, call->layer, last)))
            return -1;
        map_remove(&process->last_frees, thread_key);
    }
    if (!process->steps.open.chosen)
        return 0;

    const struct block *block = map_find(&process->blocks[call->layer][call->form], call->address);
    if (!block) {
        process->strays[call->layer].failed++;
        return announce_stray(ledger, process, record);
    }
    block->site->book->failed++;
    return ledger_announce_call(ledger, &(struct event){record, process, block->site->book}, true);
}

int ledger_book_strays(struct ledger *ledger, struct process *process, enum layer layer)
{
    struct strays *strays = &process->strays[layer];

    if (!strays->unmatched && !strays->failed)
        return 0;
    struct book *book = ensure_book(ledger, process, layer, process_stray_device(process, layer));
    if (!book)
        return -1;
    book->unmatched_frees += strays->unmatched;
    book->failed += strays->failed;
    strays->book = book;
    /* They were counted as events while their device was still unknown. */
    if (!book->visible && shows_layer(ledger, process, layer) && !layer_is_host_only(layer))
        ledger->totals.events -= strays->unmatched + strays->failed;
    return 0;
}

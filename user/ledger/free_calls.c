/* Frees, and taking back those that fail. */
#include "base/hot_path.h"
#include "ledger/ledger_state.h"

static uint64_t thread_key(const struct record *record)
{
    return pack_pair(record->tid, record->memory.layer * FORM_COUNT + record->memory.form);
}

bool ledger_skips_free(struct ledger *ledger)
{
    const struct positions *skipped = ledger->options.skipped_frees;

    if (!skipped || ledger->next_skipped_free == skipped->sorted.count ||
        skipped->sorted.items[ledger->next_skipped_free] != ledger->position)
        return false;
    ledger->next_skipped_free++;
    return true;
}

int ledger_note_failed_free(struct ledger *ledger, uint64_t position)
{
    return position ? array_push(&ledger->failed_frees.sorted, position) : 0;
}

void ledger_count_free(const struct process *process, const struct block *block)
{
    block->site->book->frees += block->chosen;
    if (block->step_row && steps_are_over(&process->steps)) {
        block->site->teardown_blocks++;
        block->site->teardown_bytes += block->size;
        if (block->stack_odds)
            estimate_count_teardown(block);
    }
}

/* `gone` is a copy of the live block. */
static int end_block(struct ledger *ledger, struct process *process, const struct record *record,
                     const struct block *gone)
{
    struct book *book = gone->site->book;
    uint64_t address = block_address(gone);

    ledger_count_free(process, gone);
    if (book_release(gone, &process->steps.open))
        return -1;
    blocks_remove(process, book->layer, gone->form, address);
    if (layer_is_pool(book->layer)) {
        if (record->memory.awaits_stream && pool_await(process, gone))
            return -1;
        pool_update(book, &record->memory, false);
    } else if (gone->was_segment && gone->form == FORM_PLAIN) {
        if (pool_drop_segments(process, address, gone->size))
            return -1;
    }
    return ledger_announce_call(ledger, &(struct event){record, process, book, gone}, gone->chosen);
}

struct record free_record_of(const struct record *cause, const struct block *block)
{
    const struct book *book = block->site->book;
    uint32_t stack =
        cause->kind == RECORD_VIRTUAL ? cause->virtual_memory.stack : cause->memory.stack;

    return (struct record){
        RECORD_FREE,
        cause->time,
        cause->process,
        cause->tid,
        .memory = {book->layer, book->device, block_address(block), block->size, stack,
                   .form = block->form},
    };
}

int ledger_end_block(struct ledger *ledger, struct process *process, const struct record *cause,
                     const struct block *block)
{
    struct placed_block gone = {block_address(block), *block};
    struct record record = free_record_of(cause, block);

    return end_block(ledger, process, &record, &gone.block);
}

static int announce_stray(struct ledger *ledger, const struct process *process,
                          const struct record *record)
{
    enum layer layer = record->memory.layer;

    if (!ledger_shows_layer(ledger, process, layer) ||
        (layer_is_host_only(layer) && !ledger_shows_device(ledger, DEVICE_HOST)))
        return 0;
    return ledger_announce_call(ledger, &(struct event){record, process},
                                process->steps.open.chosen);
}

static int on_stray(struct ledger *ledger, struct process *process, const struct record *record,
                    struct last_free *last)
{
    const struct memory_record *call = &record->memory;

    last->counted = process->steps.open.chosen;
    if (call->layer == LAYER_HAL && call->form == FORM_PLAIN)
        pool_note_unknown_release(process);
    if (!call->totals.known || !layer_is_pool(call->layer)) {
        process->strays[call->layer].unmatched += last->counted;
        return announce_stray(ledger, process, record);
    }
    last->book = ledger_book(ledger, process, call->layer, call->device);
    if (!last->book)
        return -1;
    last->book->unmatched_frees += last->counted;
    pool_update(last->book, call, true);
    return ledger_announce_call(ledger, &(struct event){record, process, last->book},
                                last->counted);
}

/* Whether a HAL call lets go of a hold on memory that stays. It can respell a handle. */
static bool only_lets_go(struct process *process, enum block_form form, uint64_t *address)
{
    struct map *repinned = &process->virtual_memory.repinned;

    if (form == FORM_HANDLE)
        return !handle_release(process, address);
    uint64_t *count = form == FORM_REGISTERED ? map_find(repinned, *address) : NULL;
    if (count && !--*count)
        map_remove(repinned, *address);
    return count;
}

/* Member by member, since clearing the whole of it was a fortieth of a report's time. */
static void begin_free(struct last_free *last, struct ledger *ledger, uint64_t address)
{
    last->position = ledger->position;
    last->address = address;
    last->gone = (struct placed_block){address};
    last->book = NULL;
    last->skipped = ledger_skips_free(ledger);
    last->only_let_go = last->counted = false;
}

HOT_PATH int ledger_on_free(struct ledger *ledger, struct process *process,
                            const struct record *record)
{
    const struct memory_record *call = &record->memory;

    if (call->form == FORM_MAPPED)
        return ledger_on_unmap(ledger, process, record);
    struct last_free *last = map_ensure(&process->last_frees, thread_key(record));
    if (!last)
        return -1;
    begin_free(last, ledger, call->address);
    if (last->skipped)
        return 0;
    last->only_let_go =
        call->layer == LAYER_HAL && only_lets_go(process, call->form, &last->gone.address);
    if (last->only_let_go)
        return 0;

    const struct block *block =
        map_find(&process->blocks[call->layer][call->form], last->gone.address);
    if (!block)
        return on_stray(ledger, process, record, last);
    last->gone.block = *block;
    return end_block(ledger, process, record, &last->gone.block);
}

static int restore(struct process *process, const struct placed_block *gone)
{
    const struct block *block = &gone->block;
    struct book *book = block->site->book;
    struct block *placed;

    book->frees -= block->chosen;
    if (map_find(&process->blocks[book->layer][block->form], gone->address)) {
        book->inconsistencies++; /* the address was handed out again in the meantime */
        return 0;
    }
    if (book->layer == LAYER_HAL && block->form == FORM_HANDLE &&
        handle_take_back(process, gone->address))
        return -1;
    return blocks_put(process, gone->address, block, &placed)
               ?: book_restore(placed, &process->steps.open);
}

static int take_back(struct process *process, const struct memory_record *call,
                     const struct last_free *last)
{
    if (last->only_let_go)
        return call->form == FORM_HANDLE ? handle_take_back(process, last->gone.address)
                                         : ledger_note_repinned(process, call->address);
    if (last->gone.block.site)
        return restore(process, &last->gone);
    if (last->book)
        last->book->unmatched_frees -= last->counted;
    else
        process->strays[call->layer].unmatched -= last->counted;
    return 0;
}

void ledger_forget_free(struct process *process, const struct record *record)
{
    struct last_unmap *last = map_find(&process->last_unmaps, record->tid);

    if (last)
        last->parts.count = 0;
    map_remove(&process->last_frees, thread_key(record));
}

int ledger_take_back_free(struct ledger *ledger, struct process *process,
                          const struct record *record)
{
    if (record->memory.form == FORM_MAPPED)
        return pages_take_back(ledger, process, record);
    const struct last_free *last = map_find(&process->last_frees, thread_key(record));
    if (!last || last->address != record->memory.address)
        return 0;
    if (!last->skipped && (ledger_note_failed_free(ledger, last->position) ||
                           take_back(process, &record->memory, last)))
        return -1;
    map_remove(&process->last_frees, thread_key(record));
    return 0;
}

int ledger_on_failed_free(struct ledger *ledger, struct process *process,
                          const struct record *record)
{
    const struct memory_record *call = &record->memory;

    if (call->form == FORM_MAPPED)
        return ledger_on_failed_unmap(ledger, process, record);
    if (ledger_take_back_free(ledger, process, record))
        return -1;
    if (!process->steps.open.chosen || (call->layer == LAYER_HEAP && !call->status))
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
    struct book *book = ledger_book(ledger, process, layer, process_stray_device(process, layer));
    if (!book)
        return -1;
    book->unmatched_frees += strays->unmatched;
    book->failed += strays->failed;
    strays->book = book;
    /* They were counted as events while their device was still unknown. */
    if (!book->visible && ledger_shows_layer(ledger, process, layer) && !layer_is_host_only(layer))
        ledger->totals.events -= strays->unmatched + strays->failed;
    return 0;
}

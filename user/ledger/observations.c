/* Records that change no block: OOMs, device figures, accesses and scans. */
#include "ledger/ledger_state.h"

int ledger_on_oom(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct oom_record *request = &record->oom;
    struct memory_record call = {request->layer, request->device, .stack = request->stack,
                                 .owner_module = request->owner_module, .api = request->api};

    if (!process->steps.open.chosen)
        return 0;
    struct site *site = ledger_site(ledger, process, &call);
    if (!site)
        return -1;
    site->ooms++;
    if (!site->book->visible)
        return 0;
    process->ooms.count -= process->ooms.count == MAX_KEPT_OOMS;
    if (array_push(&process->ooms, (struct oom){*request, ++process->oom_count, record->time,
                                                record->tid, process->steps.open.number, site}))
        return -1;
    return ledger_announce_call(ledger, &(struct event){record, process, site->book}, true);
}

int ledger_on_device_memory(struct ledger *ledger, struct process *process,
                            const struct record *record)
{
    const struct device_memory_record *told = &record->device_memory;
    const struct book *book = process_find_book(process, LAYER_HAL, told->device);
    struct device_memory *known = NULL;
    struct device_memory latest = {told->device, record->time, told->total, told->free,
                                   book ? book->steps.live_bytes : 0};

    if (!ledger_shows_device(ledger, told->device))
        return 0;
    array_for_each (memory, &process->device_memory)
        if (memory->device == told->device)
            known = memory;
    if (known)
        *known = latest;
    else if (array_push(&process->device_memory, latest))
        return -1;
    return ledger_announce(ledger, &(struct event){record, process});
}

int ledger_on_access(struct ledger *ledger, struct process *process, const struct record *record)
{
    static const enum layer innermost_first[] = {
        LAYER_ATB,       LAYER_CUSTOM,  LAYER_PTA_WORKSPACE, LAYER_PTA,
        LAYER_MINDSPORE, LAYER_RT_POOL, LAYER_TORCH_CPU,     LAYER_HAL,
    };
    struct block *block = NULL;

    if (!process->steps.open.chosen)
        return 0;
    for (size_t i = 0; i < COUNT_OF(innermost_first) && !block; i++)
        if (blocks_holding(process, innermost_first[i], record->access.address, &block))
            return -1;
    if (!block && record->access.inferred)
        return 0;
    return ledger_announce_call(
        ledger, &(struct event){record, process, block ? block->site->book : NULL, block}, true);
}

int ledger_on_scan(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct block *block;

    process->scan =
        (struct scan){true, record->time, record->scan.pause_ns, record->scan.bytes_read};
    for (size_t form = 0; form < FORM_COUNT; form++)
        map_for_each (block, &process->blocks[LAYER_HEAP][form])
            if (!block->freed_later)
                book_set_reachability(block, REACH_REACHABLE);
    return ledger_announce(ledger, &(struct event){record, process});
}

int ledger_on_unreachable(struct ledger *ledger, struct process *process,
                          const struct record *record)
{
    const struct unreachable_record *found = &record->unreachable;
    struct block *block = map_find(&process->blocks[LAYER_HEAP][found->form], found->address);

    if (!block || block->freed_later)
        return 0;
    book_set_reachability(block, found->indirectly ? REACH_INDIRECTLY_LOST : REACH_LOST);
    if (!block->chosen || !block->site->book->visible)
        return 0;
    return ledger_announce(ledger, &(struct event){record, process, block->site->book, block});
}

/* A scan after --to speaks only of the blocks that have lasted until then. */
int ledger_note_later_call(struct process *process, const struct record *record)
{
    const struct memory_record *call = &record->memory;
    uint64_t high = end_of(call->address, call->size);
    struct block *block;

    if (call->layer != LAYER_HEAP)
        return 0;
    if (call->form != FORM_MAPPED) {
        block = map_find(&process->blocks[LAYER_HEAP][call->form], call->address);
        if (block)
            block->freed_later = record->kind != RECORD_FREE_FAILED;
        return 0;
    }
    for (;; high = block_address(block)) {
        if (blocks_last(process, LAYER_HEAP, FORM_MAPPED, call->address, high, &block))
            return -1;
        if (!block)
            return 0;
        block->freed_later = record->kind != RECORD_FREE_FAILED;
    }
}

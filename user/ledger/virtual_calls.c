/* Calls that move addresses about and allocate nothing. */
#include "ledger/ledger_state.h"

static void unreserve(struct virtual_memory *memory, uint64_t address)
{
    const uint64_t *size = map_find(&memory->reservations, address);

    if (!size)
        return;
    memory->reserved.count--;
    memory->reserved.bytes -= *size;
    map_remove(&memory->reservations, address);
}

static int reserve(struct virtual_memory *memory, const struct virtual_record *call)
{
    unreserve(memory, call->address);
    uint64_t *size = map_ensure(&memory->reservations, call->address);
    if (!size)
        return -1;
    *size = call->size;
    memory->reserved.count++;
    memory->reserved.bytes += call->size;
    memory->peak_reserved_bytes = MAX(memory->peak_reserved_bytes, memory->reserved.bytes);
    return 0;
}

static int announce(struct ledger *ledger, const struct process *process,
                    const struct record *record, const struct block *block)
{
    struct event event = {record, process, block ? block->site->book : NULL, block};

    if (!block && !filter_has_layer(ledger->options.filter, LAYER_HAL))
        return 0;
    return ledger_announce_call(ledger, &event, process->steps.open.chosen);
}

static int note_idle(struct virtual_memory *memory, struct handle *handle,
                     const struct virtual_record *call)
{
    uint64_t *leaver = map_ensure(&memory->vacated, call->address);

    if (!leaver)
        return -1;
    *leaver = map_key_of(handle);
    handle->last_address = call->address;
    handle->idle_round = memory->round;
    handle->unmap_stack = call->stack;
    return 0;
}

/* `record` is the unmap, or a map at the same address if the unmap was lost. */
static int unmap(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct virtual_record *call = &record->virtual_memory;
    struct virtual_memory *memory = &process->virtual_memory;
    const struct mapping *found = map_find(&memory->mappings, call->address);
    bool is_shown = call->call == VIRTUAL_UNMAP;

    memory->round_is_over = true;
    if (!found && is_shown)
        pool_note_unknown_release(process);
    if (!found)
        return is_shown ? announce(ledger, process, record, NULL) : 0;
    struct mapping mapping = *found;
    struct handle *handle = handle_of(process, &mapping);
    const struct block *block = handle_block_of(process, &mapping);
    memory->mapped.count--;
    memory->mapped.bytes -= mapping.size;
    map_remove(&memory->mappings, call->address);
    intervals_remove(&memory->mapped_ranges, call->address);
    if (pool_drop_segments(process, call->address, mapping.size) ||
        (is_shown && announce(ledger, process, record, block)))
        return -1;
    if (!handle || --handle->mappings)
        return 0;
    if (handle->references)
        return note_idle(memory, handle, call);
    handle_forget(memory, mapping.handle);
    return block ? ledger_end_block(ledger, process, record, block) : 0;
}

static void note_mapped(struct virtual_memory *memory, struct handle *handle, uint64_t address)
{
    handle_leave_address(memory, handle);
    const uint64_t *leaver = map_find(&memory->vacated, address);
    struct handle *earlier = leaver ? map_find(&memory->handles, *leaver) : NULL;

    if (earlier && handle->created_round > earlier->idle_round)
        earlier->displaced = true;
    handle->mappings++;
    handle->was_mapped = true;
    handle->displaced = false;
}

static int map(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct virtual_record *call = &record->virtual_memory;
    struct virtual_memory *memory = &process->virtual_memory;

    if (unmap(ledger, process, record))
        return -1;
    uint64_t value = handle_resolve(memory, call->handle);
    struct handle *handle = map_find(&memory->handles, value);
    struct mapping *mapping = map_ensure(&memory->mappings, call->address);
    if (!mapping || intervals_add(&memory->mapped_ranges, call->address, call->size))
        return -1;
    *mapping = (struct mapping){call->size, value, handle ? handle->serial : 0};
    memory->mapped.count++;
    memory->mapped.bytes += call->size;
    memory->maps += process->steps.open.chosen;
    if (!handle)
        return announce(ledger, process, record, NULL);

    const struct block *block = handle_block_of(process, mapping);
    memory->remaps += process->steps.open.chosen && handle->was_mapped;
    note_mapped(memory, handle, call->address);
    if (block)
        block->site->mapped_round = MAX(block->site->mapped_round, handle->created_round);
    return announce(ledger, process, record, block);
}

static int import(struct virtual_memory *memory, uint64_t value)
{
    struct handle *handle = map_find(&memory->handles, value);

    if (handle) {
        handle->references++;
        return 0;
    }
    handle = handle_add(memory, value);
    if (!handle)
        return -1;
    handle->imported = true;
    memory->imported_handles++;
    return 0;
}

/* The record names no pool: it is torch's unless only another is there, until a block tells. */
static int declare_segment(struct ledger *ledger, struct process *process,
                           const struct virtual_record *call)
{
    struct book *book = NULL;

    for (enum layer layer = 0; layer < LAYER_COUNT && !book; layer++)
        if (layer_is_pool(layer) && layer != LAYER_ATB && layer != LAYER_PTA_WORKSPACE)
            book = process_find_book(process, layer, call->device);
    book = book ?: ledger_book(ledger, process, LAYER_PTA, call->device);
    if (!book)
        return -1;
    return pool_add_segment(process, (struct segment){call->address, call->size, SEGMENT_DECLARED,
                                                      book, .is_guess = true});
}

static int on_segment_call(struct ledger *ledger, struct process *process,
                           const struct record *record)
{
    const struct virtual_record *call = &record->virtual_memory;
    bool adds = call->call == VIRTUAL_SEGMENT_ADD;

    if (adds && declare_segment(ledger, process, call))
        return -1;
    const struct segment *segment = segment_at(&process->segments, call->address);
    struct event event = {record, process, segment ? segment->pool : NULL};
    if (!adds && pool_drop_segments(process, call->address, call->size))
        return -1;
    return ledger_announce_call(ledger, &event, process->steps.open.chosen);
}

int ledger_on_virtual(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct virtual_record *call = &record->virtual_memory;
    struct virtual_memory *memory = &process->virtual_memory;
    int result = 0;

    switch (call->call) {
    case VIRTUAL_MAP:
        return map(ledger, process, record);
    case VIRTUAL_UNMAP:
        memory->unmaps += process->steps.open.chosen;
        return unmap(ledger, process, record);
    case VIRTUAL_RESERVE:
        result = reserve(memory, call);
        break;
    case VIRTUAL_UNRESERVE:
        unreserve(memory, call->address);
        break;
    case VIRTUAL_RETAIN:
        result = handle_retain(process, call->handle, call->address);
        break;
    case VIRTUAL_IMPORT:
        result = import(memory, call->handle);
        break;
    case VIRTUAL_IPC_OPEN:
        result = map_ensure(&memory->ipc, call->address) ? 0 : -1;
        break;
    case VIRTUAL_IPC_CLOSE:
        map_remove(&memory->ipc, call->address);
        break;
    default:
        return on_segment_call(ledger, process, record);
    }
    memory->ipc_mappings = memory->ipc.count;
    return result ?: announce(ledger, process, record, NULL);
}

/* Physical handles: who holds each, and whether the job has passed it over. */
#include "ledger/ledger_state.h"

static struct block *block_of(const struct process *process, uint64_t value)
{
    return map_find(&process->blocks[LAYER_HAL][FORM_HANDLE], value);
}

struct handle *handle_of(const struct process *process, const struct mapping *mapping)
{
    struct handle *handle = map_find(&process->virtual_memory.handles, mapping->handle);

    return handle && handle->serial == mapping->serial ? handle : NULL;
}

struct block *handle_block_of(const struct process *process, const struct mapping *mapping)
{
    return handle_of(process, mapping) ? block_of(process, mapping->handle) : NULL;
}

void handle_leave_address(struct virtual_memory *memory, const struct handle *handle)
{
    const uint64_t *leaver = map_find(&memory->vacated, handle->last_address);

    if (leaver && *leaver == map_key_of(handle))
        map_remove(&memory->vacated, handle->last_address);
}

void handle_forget(struct virtual_memory *memory, uint64_t value)
{
    const struct handle *handle = map_find(&memory->handles, value);

    if (!handle)
        return;
    handle_leave_address(memory, handle);
    memory->imported_handles -= handle->imported;
    map_remove(&memory->handles, value);
}

struct handle *handle_add(struct virtual_memory *memory, uint64_t value)
{
    handle_forget(memory, value);
    struct handle *handle = map_ensure(&memory->handles, value);
    if (!handle)
        return NULL;
    memory->round += memory->round_is_over;
    memory->round_is_over = false;
    *handle = (struct handle){
        .serial = ++memory->handle_count,
        .references = 1,
        .created_round = memory->round,
        .idle_round = memory->round,
    };
    return handle;
}

uint64_t handle_resolve(const struct virtual_memory *memory, uint64_t value)
{
    const struct handle *handle = map_find(&memory->handles, value);

    return handle && handle->is_alias ? handle->original : value;
}

/* The driver can give the same value again, or another for the same memory. */
int handle_retain(struct process *process, uint64_t value, uint64_t address)
{
    struct virtual_memory *memory = &process->virtual_memory;
    struct handle *handle = map_find(&memory->handles, value), *original;

    if (handle) {
        handle->references++;
    } else {
        const struct mapping *mapping = virtual_last_mapping(memory, address, end_of(address, 1));

        handle = handle_add(memory, value);
        if (!handle)
            return -1;
        handle->is_alias = mapping && handle_of(process, mapping);
        handle->original = mapping ? mapping->handle : 0;
    }
    if (handle->is_alias && (original = map_find(&memory->handles, handle->original)))
        original->references++;
    return 0;
}

bool handle_release(struct process *process, uint64_t *value)
{
    struct virtual_memory *memory = &process->virtual_memory;
    struct handle *handle = map_find(&memory->handles, *value);

    if (!handle)
        return true;
    if (handle->is_alias) {
        uint64_t alias = *value;

        *value = handle->original;
        if (!--handle->references)
            handle_forget(memory, alias);
        handle = map_find(&memory->handles, *value);
        if (!handle)
            return false;
    }
    handle->references -= handle->references > 0;
    if (handle->references || handle->mappings)
        return false;
    handle_forget(memory, *value);
    return block_of(process, *value);
}

int handle_take_back(struct process *process, uint64_t value)
{
    struct handle *handle = map_find(&process->virtual_memory.handles, value);

    if (handle)
        handle->references++;
    return handle || handle_add(&process->virtual_memory, value) ? 0 : -1;
}

static void count(struct amount *amount, const struct block *block)
{
    amount->count++;
    amount->bytes += block->size;
}

static void tally(struct handle_site *row, const struct block *block, const struct handle *handle)
{
    row->site = block->site;
    count(handle->mappings ? &row->mapped : &row->unmapped, block);
    if (handle->mappings || (!handle->displaced && block->site->mapped_round <= handle->idle_round))
        return;
    count(&row->stranded, block);
    row->unmap_stack = MAX(row->unmap_stack, handle->unmap_stack);
}

static int compare_sites(const void *left, const void *right)
{
    const struct handle_site *a = left, *b = right;

    return COMPARE(b->stranded.bytes, a->stranded.bytes) ?:
           COMPARE(b->unmapped.bytes, a->unmapped.bytes) ?:
           COMPARE(b->mapped.bytes, a->mapped.bytes) ?:
           COMPARE(a->site->book->device, b->site->book->device) ?:
           COMPARE(a->site->stack, b->site->stack);
}

int handles_list_sites(struct process *process)
{
    struct virtual_memory *memory = &process->virtual_memory;
    struct map rows = MAP_OF(struct handle_site);
    const struct handle *handle;
    struct handle_site *row;
    int result = 0;

    map_for_each (handle, &memory->handles) {
        const struct block *block = block_of(process, map_key_of(handle));

        if (!block || !block->chosen || !block->site->book->visible)
            continue;
        row = map_ensure(&rows, (uintptr_t)block->site);
        if (row)
            tally(row, block, handle);
        else
            result = -1;
    }
    map_for_each (row, &rows)
        result |= array_push(&memory->sites, *row);
    map_clear(&rows);
    array_sort(&memory->sites, compare_sites);
    return result;
}

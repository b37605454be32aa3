/* MindSpore's pool. Its blocks are kept here too, since two of its calls cut blocks up. */
#include "calls/frameworks.h"
#include "record/oom.h"
#include "record/segments.h"

#define ALIGNMENT 512

typedef ARRAY(uint64_t) size_list;

/* One of size 0 is an offcut: the pool is about to free it, and it was never booked. */
struct pool_block {
    uint64_t size;
    int32_t device;
    uint32_t stack;
    bool stack_lost, unsampled;
    uint8_t stack_odds; /* its parts share its draw */
};

struct mindspore {
    struct map blocks;     /* by address */
    struct map part_sizes; /* of the allocation that each thread has begun */
    /* For a refusal, which has no address to tell it by. A process has one pool, on one device. */
    int32_t device;
    bool allocated, freed_unknown, warned;
};

struct words {
    const uint64_t *items;
    size_t count;
};

/* False if it did not come whole. */
static bool read_vector(const struct call *call, unsigned slot, struct words *words)
{
    size_t size;

    words->items = call_peek(call, slot, &size);
    words->count = size / sizeof(*words->items);
    return size == call->event->args[slot];
}

static int warn_of_parts(struct mindspore *pool, const struct call *call)
{
    if (pool->warned)
        return 0;
    pool->warned = true;
    return journal_write_notice(call->decoder->journal, true,
                                "MindSpore cut up a block in process %d in a way that could not be "
                                "followed, so its book can be wrong by that block's size",
                                call->process->pid);
}

static int write_block(struct mindspore *pool, const struct call *call, uint64_t address,
                       struct pool_block block, uint64_t requested)
{
    struct pool_block *kept = map_ensure(&pool->blocks, address);
    struct record record = {
        RECORD_ALLOC, .memory = {LAYER_MINDSPORE, block.device, address, block.size, block.stack,
                                 block.stack_lost, .requested = requested,
                                 .unsampled = block.unsampled, .stack_odds = block.stack_odds}};

    if (!kept)
        return -1;
    *kept = block;
    return call_write(call, &record);
}

static int write_free(const struct call *call, uint64_t address)
{
    return call_write(
        call, &(struct record){RECORD_FREE, .memory = {LAYER_MINDSPORE, .address = address}});
}

static int write_parts(struct mindspore *pool, const struct call *call, uint64_t address,
                       struct pool_block block, const size_list *sizes)
{
    array_for_each (size, sizes) {
        block.size = *size;
        if (*size && write_block(pool, call, address, block, *size))
            return -1;
        address += *size;
    }
    return 0;
}

static int write_refusal(const struct call *call, struct record *record)
{
    const struct memory_record *memory = &record->memory;

    record->kind = RECORD_ALLOC_FAILED;
    return call_write(call, record)
               ?: oom_pool_failed(call, LAYER_MINDSPORE, memory->device, memory->size,
                                  memory->stack);
}

static int on_alloc(struct mindspore *pool, const struct call *call, const size_list *parts)
{
    uint64_t requested = call->event->args[0], address = call->event->args[RESULT_ARG], sum = 0;
    struct record record = {
        .memory = {
            LAYER_MINDSPORE, address ? segments_device_at(call->process, address) : pool->device,
            .size = MAX(roundup(requested ?: 1, ALIGNMENT), requested), .requested = requested}};
    const struct memory_record *memory = &record.memory;

    pool->allocated = true;
    if (memory->device >= 0)
        pool->device = memory->device;
    array_for_each (size, parts)
        sum += *size;
    if (call_add_stack(call, &record.memory) ||
        (parts->count && sum != requested && warn_of_parts(pool, call)))
        return -1;
    if (!address)
        return write_refusal(call, &record);

    struct pool_block block = {memory->size,       memory->device,    memory->stack,
                               memory->stack_lost, memory->unsampled, memory->stack_odds};
    if (oom_pool_allocated(call))
        return -1;
    return parts->count > 1 && sum == requested
               ? write_parts(pool, call, address, block, parts)
               : write_block(pool, call, address, block, requested);
}

/* The pool allocates the sum, and then cuts that block up. */
static int on_alloc_parts(struct mindspore *pool, const struct call *call, size_list *parts)
{
    struct words sizes;
    bool is_whole = read_vector(call, VECTOR_PART_SIZES, &sizes);

    if ((parts->count || !is_whole) && warn_of_parts(pool, call))
        return -1;
    parts->count = 0;
    for (size_t i = 0; is_whole && i < sizes.count; i++)
        if (array_push(parts, sizes.items[i]))
            return -1;
    return 0;
}

/* The pool ignores an address that it does not know. Only an older block can be unknown to us. */
static int on_free(struct mindspore *pool, const struct call *call)
{
    uint64_t address = call->event->args[0];
    const struct pool_block *block = map_find(&pool->blocks, address);
    bool is_booked = block ? block->size : call->process->attached_late;

    pool->freed_unknown |= !block;
    if (block)
        map_remove(&pool->blocks, address);
    return is_booked ? write_free(call, address) : 0;
}

/* The kept pieces become blocks of the same site. The pool then frees what lies between them. */
static int cut_block(struct mindspore *pool, const struct call *call, uint64_t start,
                     struct words kept, const uint64_t *sizes)
{
    struct pool_block *known = map_find(&pool->blocks, start);

    if (!known || !known->size)
        return 0;
    struct pool_block piece = *known;
    uint64_t size = known->size;
    known->size = 0;
    if (write_free(call, start))
        return -1;
    for (size_t i = 0; i < kept.count; i++) {
        uint64_t offset = kept.items[i] - start;
        const struct pool_block *twin = map_find(&pool->blocks, kept.items[i]);

        if (offset >= size || !sizes[i] || (twin && twin->size))
            continue;
        piece.size = MIN(sizes[i], size - offset);
        if (write_block(pool, call, kept.items[i], piece, 0) ||
            (offset + piece.size < size && !map_ensure(&pool->blocks, kept.items[i] + piece.size)))
            return -1;
    }
    return 0;
}

static int on_free_parts(struct mindspore *pool, const struct call *call)
{
    struct words freed, kept, sizes;

    if (!read_vector(call, VECTOR_FREED, &freed) || !read_vector(call, VECTOR_KEPT, &kept) ||
        !read_vector(call, VECTOR_KEPT_SIZES, &sizes) || sizes.count < kept.count)
        return warn_of_parts(pool, call);
    for (size_t i = 0; i < freed.count; i++) {
        bool repeats = false;

        for (size_t earlier = 0; earlier < i; earlier++)
            repeats |= freed.items[earlier] == freed.items[i];
        if (!repeats && cut_block(pool, call, freed.items[i], kept, sizes.items))
            return -1;
    }
    return 0;
}

static int decode(const struct call *call)
{
    struct mindspore *pool = call->state;

    if (!pool->blocks.slot_words)
        *pool = (struct mindspore){MAP_OF(struct pool_block), MAP_OF(size_list), DEVICE_UNKNOWN};
    if (call->row->kind == CALL_MINDSPORE_FREE)
        return on_free(pool, call);
    if (call->row->kind == CALL_MINDSPORE_FREE_PARTS)
        return on_free_parts(pool, call);

    size_list *parts = map_ensure(&pool->part_sizes, call->event->tid);
    if (!parts)
        return -1;
    if (call->row->kind == CALL_MINDSPORE_ALLOC_PARTS)
        return on_alloc_parts(pool, call, parts);
    int status = on_alloc(pool, call, parts);
    parts->count = 0;
    return status;
}

static int settle(const struct decoder *decoder, struct live_process *process, void *state,
                  uint64_t time, bool is_last)
{
    struct mindspore *pool = state;

    (void)time;
    if (!is_last || pool->allocated || !pool->freed_unknown)
        return 0;
    pool->freed_unknown = false;
    return journal_write_notice(decoder->journal, !process->attached_late,
                                "MindSpore freed blocks in process %d and was not seen to allocate "
                                "any: with its memory profiling or debugging on, it takes a path "
                                "that is not traced",
                                process->pid);
}

static void release(void *state)
{
    struct mindspore *pool = state;
    size_list *parts;

    map_for_each (parts, &pool->part_sizes)
        array_free(parts);
    map_clear(&pool->part_sizes);
    map_clear(&pool->blocks);
}

const struct family_decoder framework_decoder = {decode, sizeof(struct mindspore), settle, release};

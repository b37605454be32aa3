/*
 * A snapshot's history can begin late, so it is first undone from the end state. That gives what
 * was there when it began, and then it is played forwards. Every block and segment is
 * then in the records, so the pool's totals follow from them.
 */
#include "import/snapshot_state.h"

/* Between entries that have no times. */
#define TICK_NS 1000

struct held_block {
    struct snapshot_block block;
    bool is_exact; /* it is from the end state, which has sizes with their padding */
};

struct pool_replay {
    struct snapshot_device *device;
    int32_t number;
    uint32_t process;
    struct timeline *timeline;
    uint64_t time;
    struct map blocks; /* by address */
    struct spans segments;
    uint64_t padless_blocks;
    uint32_t older_stack;
};

static int hold(struct pool_replay *pool, const struct snapshot_block *block, bool is_exact)
{
    struct held_block *held = map_ensure(&pool->blocks, block->address);

    if (!held)
        return -1;
    *held = (struct held_block){*block, is_exact};
    return 0;
}

static int take_end_state(struct pool_replay *pool)
{
    map_clear(&pool->blocks);
    pool->segments.sorted.count = pool->padless_blocks = 0;
    array_for_each (span, &pool->device->segments.sorted)
        if (array_push(&pool->segments.sorted, *span))
            return -1;
    array_for_each (block, &pool->device->blocks)
        if (hold(pool, block, true))
            return -1;
    return 0;
}

static struct span span_of(const struct trace_entry *entry)
{
    return (struct span){entry->block.address, entry->block.size, entry->is_expandable};
}

/* Gives 1, or 0 if the entry does not fit what came after it, or -1. */
static int undo(struct pool_replay *pool, struct trace_entry *entry)
{
    struct held_block *held = map_find(&pool->blocks, entry->block.address);
    struct snapshot_block freed = {entry->block.address, entry->block.size,
                                   .stream = entry->block.stream};
    struct span_change change;

    switch (entry->action) {
    case TRACE_ALLOC:
        if (held && held->is_exact) {
            entry->block.size = held->block.size;
            entry->block.requested = held->block.requested;
            entry->block.stack = held->block.stack ?: entry->block.stack;
        }
        map_remove(&pool->blocks, entry->block.address);
        return held != NULL;
    case TRACE_FREE_REQUESTED:
        return held && (held->block.is_freed || !held->is_exact);
    case TRACE_FREE_COMPLETED:
        pool->padless_blocks++;
        return held ? 0 : hold(pool, &freed, false) ?: 1;
    case TRACE_SEGMENT_ADD:
        return spans_remove(&pool->segments, span_of(entry), &change);
    case TRACE_SEGMENT_DROP:
        return spans_add(&pool->segments, span_of(entry), &change);
    default:
        return 1;
    }
}

static int add(const struct pool_replay *pool, struct record record)
{
    record.time = pool->time;
    record.process = pool->process;
    return timeline_add(pool->timeline, &(struct timeline_entry){record});
}

static struct memory_record call_on(const struct pool_replay *pool,
                                    const struct snapshot_block *block)
{
    return (struct memory_record){LAYER_PTA,
                                  pool->number,
                                  block->address,
                                  block->size,
                                  block->stack,
                                  .requested = block->requested,
                                  .stream = block->stream};
}

static int allocate(struct pool_replay *pool, struct snapshot_block block)
{
    block.is_freed = false;
    return hold(pool, &block, false)
               ?: add(pool, (struct record){RECORD_ALLOC, .memory = call_on(pool, &block)});
}

static int release(struct pool_replay *pool, struct snapshot_block *block, uint32_t stack,
                   bool awaits_stream)
{
    if (block->is_freed)
        return 0;
    block->is_freed = true;

    struct record record = {RECORD_FREE, .memory = call_on(pool, block)};
    record.memory.stack = stack;
    record.memory.awaits_stream = awaits_stream;
    return add(pool, record);
}

static int complete_free(struct pool_replay *pool, struct snapshot_block block, uint32_t stack)
{
    map_remove(&pool->blocks, block.address);
    if (!block.is_freed)
        return release(pool, &block, stack, false);
    block.stack = 0;
    return add(pool, (struct record){RECORD_REUSABLE, .memory = call_on(pool, &block)});
}

static int announce(struct pool_replay *pool, enum virtual_call call, const struct span *spans,
                    size_t count, uint32_t stack)
{
    for (const struct span *span = spans; count && span < spans + count; span++) {
        if (add(pool, (struct record){RECORD_VIRTUAL,
                                      .virtual_memory = {call, pool->number, span->address,
                                                         span->size, .stack = stack}}))
            return -1;
    }
    return 0;
}

static int change_segments(struct pool_replay *pool, const struct trace_entry *entry)
{
    struct span_change change;
    int done = (entry->action == TRACE_SEGMENT_ADD ? spans_add : spans_remove)(
        &pool->segments, span_of(entry), &change);

    if (done <= 0)
        return done;
    return announce(pool, VIRTUAL_SEGMENT_DROP, change.dropped, change.dropped_count,
                    entry->block.stack)
               ?: announce(pool, VIRTUAL_SEGMENT_ADD, change.added, change.added_count,
                           entry->block.stack);
}

static bool completes_at_once(const struct pool_replay *pool, const struct trace_entry *entry)
{
    return entry < array_last(&pool->device->trace) && entry[1].action == TRACE_FREE_COMPLETED &&
           entry[1].block.address == entry->block.address;
}

static int redo(struct pool_replay *pool, const struct trace_entry *entry)
{
    const struct snapshot_block *block = &entry->block;
    struct held_block *held = map_find(&pool->blocks, block->address);

    pool->time = entry->time ? MAX(pool->time, entry->time) : pool->time + TICK_NS;
    switch (entry->action) {
    case TRACE_ALLOC:
        return allocate(pool, *block);
    case TRACE_FREE_REQUESTED:
        return !held || completes_at_once(pool, entry)
                   ? 0
                   : release(pool, &held->block, block->stack, true);
    case TRACE_FREE_COMPLETED:
        return held ? complete_free(pool, held->block, block->stack) : 0;
    case TRACE_OOM:
        return add(pool, (struct record){RECORD_OOM, .oom = {LAYER_PTA, pool->number, block->size,
                                                             .stack = block->stack}});
    default:
        return change_segments(pool, entry);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct snapshot_block *)left)->address,
                   ((const struct snapshot_block *)right)->address);
}

static int announce_first_state(struct pool_replay *pool)
{
    ARRAY(struct snapshot_block) blocks = {0};
    const struct held_block *held;
    int result = announce(pool, VIRTUAL_SEGMENT_ADD, pool->segments.sorted.items,
                          pool->segments.sorted.count, 0);

    map_for_each (held, &pool->blocks)
        result = result ?: array_push(&blocks, held->block);
    array_sort(&blocks, compare_addresses);
    array_for_each (block, &blocks) {
        block->stack = block->stack ?: pool->older_stack;
        result = result ?: allocate(pool, *block);
    }
    array_free(&blocks);
    return result;
}

static int play(struct pool_replay *pool, struct history_outcome *outcome)
{
    struct snapshot_device *device = pool->device;
    int fits = take_end_state(pool) ?: 1;

    for (size_t i = device->trace.count; fits > 0 && i--;)
        fits = undo(pool, &device->trace.items[i]);
    if (fits < 0 || (!fits && take_end_state(pool)))
        return -1;
    *outcome = (struct history_outcome){fits, pool->blocks.count, pool->padless_blocks};
    if (announce_first_state(pool))
        return -1;
    array_for_each (entry, &device->trace)
        if ((fits || entry->action == TRACE_OOM) && redo(pool, entry))
            return -1;
    array_for_each (block, &device->blocks) {
        struct held_block *held = map_find(&pool->blocks, block->address);

        if (block->is_freed && held && release(pool, &held->block, 0, true))
            return -1;
    }
    return 0;
}

int snapshot_replay(struct snapshot *snapshot, int32_t number, uint32_t process, uint64_t start,
                    struct timeline *timeline, struct history_outcome *outcome)
{
    struct pool_replay pool = {&snapshot->devices[number],
                               number,
                               process,
                               timeline,
                               start,
                               MAP_OF(struct held_block),
                               .older_stack = snapshot->older_stack};
    int result =
        add(&pool, (struct record){RECORD_PROCESS, .new_process.rank = -1}) ?: play(&pool, outcome);

    map_clear(&pool.blocks);
    array_free(&pool.segments.sorted);
    return result;
}

/* A snapshot's device_traces. A block in no known segment gets one of its own. */
#include "output/snapshot_parts.h"

/* The viewer draws far fewer. The newest are kept, as PyTorch keeps them. */
#define MAX_CALLS 1000000

struct chronicle {
    struct pickler *pickler;
    const struct summary *summary;
    struct final_state *state; /* its segments are those that have been written so far */
    uint64_t calls_to_skip, time;
};

static bool is_ours(const struct chronicle *chronicle, const struct book *book)
{
    const struct book *ours = chronicle->state->book;

    return book && book->process->id == ours->process->id && book->layer == ours->layer &&
           book->device == ours->device;
}

static void write_action(const struct chronicle *chronicle, const char *action, uint64_t address,
                         uint64_t size, uint32_t stack)
{
    struct pickler *pickler = chronicle->pickler;

    if (chronicle->calls_to_skip)
        return;
    pickle_begin_dictionary(pickler);
    pickle_text_field(pickler, "action", action);
    if (strcmp(action, "oom"))
        pickle_number_field(pickler, "addr", address);
    else
        pickle_number_field(pickler, "device_free", address);
    pickle_number_field(pickler, "size", size);
    pickle_number_field(pickler, "stream", 0);
    pickle_number_field(pickler, "time_us",
                        (chronicle->summary->start.wall_ns + chronicle->time) / 1000);
    snapshot_write_frames(pickler, &chronicle->summary->dictionary, stack);
    pickle_end_dictionary(pickler);
}

static bool has_segment(const segment_list *segments, const struct segment *wanted)
{
    const struct segment *found = segment_at(segments, wanted->address);

    return found && found->address == wanted->address && found->size == wanted->size;
}

static int follow_segments(const struct chronicle *chronicle, const struct process *process)
{
    segment_list *written = &chronicle->state->segments, present = {0};
    int status = 0;

    array_for_each (segment, &process->segments)
        if (!status && is_ours(chronicle, segment->pool))
            status = array_push(&present, *segment);
    array_for_each (segment, written)
        if (!has_segment(&present, segment))
            write_action(chronicle,
                         segment->kind == SEGMENT_MAPPING ? "segment_unmap" : "segment_free",
                         segment->address, segment->size, 0);
    array_for_each (segment, &present)
        if (!has_segment(written, segment))
            write_action(chronicle,
                         segment->kind == SEGMENT_MAPPING ? "segment_map" : "segment_alloc",
                         segment->address, segment->size, segment->site ? segment->site->stack : 0);
    array_free(written);
    *written = present;
    return status;
}

static bool is_in_segments(const struct chronicle *chronicle, const struct block *block)
{
    const segment_list *segments = &chronicle->state->segments;

    return segment_at(segments, block_address(block)) &&
           segment_at(segments, block_address(block) + block->size - 1);
}

static void write_free(const struct chronicle *chronicle, const struct block *block, uint32_t stack)
{
    uint64_t address = block_address(block), size = block->requested ?: block->size;

    write_action(chronicle, "free_requested", address, size, stack);
    write_action(chronicle, "free_completed", address, size, stack);
    if (!is_in_segments(chronicle, block))
        write_action(chronicle, "segment_free", address, block->size, stack);
}

static void write_block(const struct chronicle *chronicle, const struct block *block)
{
    uint64_t address = block_address(block);

    if (!is_in_segments(chronicle, block))
        write_action(chronicle, "segment_alloc", address, block->size, block->site->stack);
    write_action(chronicle, "alloc", address, block->requested ?: block->size, block->site->stack);
}

/* A history cannot free a part. So the whole mapping goes, and what is left of it comes anew. */
static void write_partial_unmap(const struct chronicle *chronicle, const struct event *event)
{
    const struct map *mappings = &event->process->blocks[event->book->layer][FORM_MAPPED];
    const struct block *gone = event->block, *head = NULL, *other;
    uint64_t low = block_address(gone);
    const struct block *tail = map_find(mappings, low + gone->size);
    struct placed_block whole = {low, *gone};

    tail = tail && tail->id == gone->id ? tail : NULL;
    if (event->parts_left > !!tail)
        map_for_each (other, mappings)
            if (other->id == gone->id && block_address(other) + other->size == low)
                head = other;
    whole.address -= head ? head->size : 0;
    whole.block.size += (head ? head->size : 0) + (tail ? tail->size : 0);
    write_free(chronicle, &whole.block, event->record->memory.stack);
    if (head)
        write_block(chronicle, head);
    if (tail)
        write_block(chronicle, tail);
}

static int write_allocation(const struct chronicle *chronicle, const struct event *event)
{
    const struct block *block = event->block;
    uint64_t address = block_address(block);

    if (event->replaced)
        write_free(chronicle, event->replaced, 0);
    if (layer_is_pool(event->book->layer) && !is_in_segments(chronicle, block) &&
        segment_at(&event->process->segments, address) &&
        follow_segments(chronicle, event->process))
        return -1;
    write_block(chronicle, block);
    return 0;
}

static void write_oom(const struct chronicle *chronicle, const struct event *event)
{
    const struct oom_record *oom = &event->record->oom;
    const struct device_memory *memory = process_device_memory(event->process, oom->device);

    write_action(chronicle, "oom", memory ? memory->free : 0, oom->size, oom->stack);
}

static int on_event(void *context, const struct event *event)
{
    struct chronicle *chronicle = context;
    const struct record *record = event->record;

    if (record->process != chronicle->state->book->process->id)
        return 0;
    chronicle->time = record->time;
    if (!is_ours(chronicle, event->book)) {
        bool can_end_segment = record->kind == RECORD_VIRTUAL ||
                               (record->kind == RECORD_FREE && record->memory.layer == LAYER_HAL);
        return can_end_segment ? follow_segments(chronicle, event->process) : 0;
    }
    if (record->kind == RECORD_OOM)
        write_oom(chronicle, event);
    /* An OOM has no block, and nor has the free of one from before the attach. */
    if (!event->block)
        return 0;
    if (event->parts_left)
        write_partial_unmap(chronicle, event);
    else if (record->kind == RECORD_FREE)
        write_free(chronicle, event->block, record->memory.stack);
    if (record->kind == RECORD_ALLOC && write_allocation(chronicle, event))
        return -1;
    if (chronicle->calls_to_skip && (record->kind == RECORD_ALLOC || record->kind == RECORD_FREE))
        chronicle->calls_to_skip--;
    return 0;
}

static int keep_block(void *context, const struct block *block)
{
    const struct chronicle *chronicle = context;
    struct held_block held = {block_address(block), block->size, block->requested ?: block->size,
                              block->site->stack};

    if (!is_ours(chronicle, block->site->book) || !block_is_chosen(block))
        return 0;
    return array_push(&chronicle->state->blocks, held);
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct held_block *)left)->address,
                   ((const struct held_block *)right)->address);
}

static int on_process_ending(void *context, const struct process *process, uint64_t time)
{
    struct chronicle *chronicle = context;

    if (process->id != chronicle->state->book->process->id)
        return 0;
    chronicle->time = time;
    if (follow_segments(chronicle, process) || process_walk_blocks(process, keep_block, chronicle))
        return -1;
    array_sort(&chronicle->state->blocks, by_address);
    return 0;
}

int snapshot_write_history(struct pickler *pickler, const struct summary *summary,
                           struct final_state *state, struct progress *progress)
{
    uint64_t calls = state->book->allocations - state->book->dropped_allocations +
                     state->book->frees - state->book->dropped_frees;
    struct chronicle chronicle = {pickler, summary, state, calls - MIN(calls, MAX_CALLS)};
    struct observer observer = {
        .event = on_event, .process_ending = on_process_ending, .context = &chronicle};

    pickle_begin_list(pickler);
    int status = summary_replay(summary, &observer, progress);
    pickle_end_list(pickler);
    return status;
}

/* Calls to malloc and its relatives. */
#include "calls/heap.h"
#include "record/heap_state.h"

#include <errno.h>

static const char *function_name(const char *symbol)
{
    static const struct {
        const char *start, *name;
    } names[] = {{"_Znw", "operator new"},
                 {"_Zna", "operator new[]"},
                 {"_Zdl", "operator delete"},
                 {"_Zda", "operator delete[]"},
                 {"mmap", "mmap"}};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strncmp(symbol, names[i].start, 4))
            return names[i].name;
    return symbol;
}

int heap_write(const struct call *call, enum record_kind kind, struct memory_record memory)
{
    struct record record = {kind, .memory = memory};

    record.memory.layer = LAYER_HEAP;
    record.memory.device = DEVICE_HOST;
    if (journal_name(call->decoder->journal, function_name(call->row->symbol),
                     &record.memory.api) ||
        ((kind == RECORD_ALLOC || kind == RECORD_ALLOC_FAILED) &&
         call_add_stack(call, &record.memory)))
        return -1;
    return call_write(call, &record);
}

bool heap_call_is_allocators(const struct call *call)
{
    const struct mapping *caller =
        live_process_mapping_at(call->process, call->event->args[CALLER_ARG]);

    return caller && caller->module && caller->module->library == LIBRARY_ALLOCATOR;
}

static void lower_counter(const struct heap_state *heap, uint64_t address)
{
    if (heap->filter)
        programs_lower_heap_counter(heap->filter, heap->pid, address);
}

static int add_block(struct heap_state *heap, uint64_t address, struct heap_block added)
{
    size_t before = heap->blocks.count;
    struct heap_block *block = map_ensure(&heap->blocks, address);

    if (!block)
        return -1;
    if (heap->blocks.count == before)
        lower_counter(heap, address);
    *block = added;
    return free_space_remove(&heap->free_space, address, address + added.size);
}

static int take_block(const struct call *call, struct heap_thread *thread)
{
    struct heap_state *heap = call->state;
    uint64_t address = call->event->args[HEAP_OLD];
    const struct heap_block *block = map_find(&heap->blocks, address);
    /* A sized free can go on to the plain one, and glibc frees a thread's cache again at its exit.
     */
    bool is_repeat = !block && call->row->kind == CALL_FREE &&
                     (address == thread->last_freed || heap_call_is_allocators(call));

    thread->last_freed = address;
    thread->last_given = 0;
    thread->in_realloc = call->row->kind != CALL_FREE;
    thread->took_known = block;
    if (is_repeat || (!block && heap->filter))
        return 0;
    if (block) {
        thread->taken = *block;
        map_remove(&heap->blocks, address);
        lower_counter(heap, address);
        if (heap->keeps_free_space && thread->taken.epoch == heap->epoch &&
            free_space_add(&heap->free_space, address, address + thread->taken.size))
            return -1;
    }
    return heap_write(call, RECORD_FREE, (struct memory_record){.address = address});
}

static int give_back(const struct call *call, const struct heap_thread *thread)
{
    struct heap_state *heap = call->state;
    uint64_t address = call->event->args[HEAP_OLD];
    bool was_taken = thread->in_realloc && thread->last_freed == address;

    if (was_taken && thread->took_known) {
        if (add_block(heap, address, thread->taken))
            return -1;
    } else if (heap->filter || !was_taken) {
        /* If it is the entry that was lost, the block is still here and has been counted twice. */
        lower_counter(heap, address);
        return 0;
    }
    return heap_write(call, RECORD_FREE_FAILED, (struct memory_record){.address = address});
}

static int note_result(const struct call *call, struct heap_thread *thread)
{
    struct heap_state *heap = call->state;
    const __u64 *args = call->event->args;
    struct memory_record memory = {.address = args[RESULT_ARG], .size = args[HEAP_SIZE]};

    if (!memory.address) {
        /* No block for no bytes is not a failure, and a realloc has freed its old one. */
        if (!memory.size)
            return 0;
        memory.status = call->event->status ?: ENOMEM;
        if (args[HEAP_OLD] && give_back(call, thread))
            return -1;
        return heap_write(call, RECORD_ALLOC_FAILED, memory);
    }
    if (memory.address == thread->last_given && map_find(&heap->blocks, memory.address) &&
        call->row->kind == CALL_NEW) {
        lower_counter(heap, memory.address);
        return 0;
    }
    thread->last_given = memory.address;
    return add_block(heap, memory.address, (struct heap_block){memory.size, heap->epoch})
               ?: heap_write(call, RECORD_ALLOC, memory);
}

static void set_up(struct heap_state *heap, const struct call *call)
{
    const struct record_options *options = call->decoder->extras;

    heap->pid = call->process->pid;
    heap->blocks = MAP_OF(struct heap_block);
    heap->threads = MAP_OF(struct heap_thread);
    heap->free_space = NO_FREE_SPACE;
    /* A block below the minimum can take a freed one's place, unseen. */
    heap->keeps_free_space = options->reachability && !options->min_size;
    if (options->min_size)
        heap->filter = call->decoder->stack_table->programs;
}

static int decode(const struct call *call)
{
    struct heap_state *heap = call->state;

    if (!heap->pid)
        set_up(heap, call);
    if (heap->closed)
        return 0;
    struct heap_thread *thread = map_ensure(&heap->threads, call->event->tid);
    if (!thread)
        return -1;
    if (call->row->kind >= CALL_MUNMAP)
        return decode_heap_mapping(call, thread);
    if (!(call->event->flags & EVENT_RESULT))
        return take_block(call, thread);
    int status = note_result(call, thread);
    thread->in_realloc = false;
    thread->last_freed = 0;
    return status;
}

static void release(void *state)
{
    struct heap_state *heap = state;
    struct heap_thread *thread;
    struct heap_block *block;

    map_for_each (block, &heap->blocks)
        lower_counter(heap, map_key_of(block));
    map_clear(&heap->blocks);
    map_for_each (thread, &heap->threads)
        array_free(&thread->unmapped);
    map_clear(&heap->threads);
    array_free(&heap->mappings);
    free_space_clear(&heap->free_space);
}

const struct family_decoder heap_decoder = {decode, sizeof(struct heap_state), .release = release};

void heap_state_doubt(struct live_process *process)
{
    struct heap_state *heap = heap_state_of(process);

    if (!heap)
        return;
    heap->epoch++;
    free_space_clear(&heap->free_space);
}

void heap_state_end_thread(struct live_process *process, pid_t tid)
{
    struct heap_state *heap = heap_state_of(process);
    struct heap_thread *thread = heap ? map_find(&heap->threads, (uint64_t)tid) : NULL;

    /* A scan must know of one that the process's exit caught in a realloc. */
    if (!thread || thread->in_realloc)
        return;
    array_free(&thread->unmapped);
    map_remove(&heap->threads, (uint64_t)tid);
}

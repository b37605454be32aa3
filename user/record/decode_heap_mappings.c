/* Calls to mmap, mremap and munmap. Only the job's own anonymous, accessible pages are blocks. */
#include "base/sorted.h"
#include "calls/heap.h"
#include "record/heap_state.h"

#include <sys/mman.h>
#include <unistd.h>

/* What the calls return. Their errno is not read. */
#define FAILED UINT32_MAX

static uint64_t whole_pages(uint64_t size)
{
    return roundup(size, (uint64_t)getpagesize());
}

/* The index of the first mapping that ends above the address. */
static size_t first_above(const heap_mappings *mappings, uint64_t address)
{
    return array_count_leading(mapping, mappings, mapping->end <= address);
}

static int insert(heap_mappings *mappings, struct heap_mapping added)
{
    size_t at = first_above(mappings, added.start);

    if (added.start >= added.end)
        return 0;
    if (array_reserve(mappings, mappings->count + 1))
        return -1;
    memmove(&mappings->items[at + 1], &mappings->items[at],
            (mappings->count++ - at) * sizeof(added));
    mappings->items[at] = added;
    return 0;
}

/* Moves what the range covers into `taken`, which is emptied first. */
static int cut(heap_mappings *mappings, uint64_t start, uint64_t end, heap_mappings *taken)
{
    taken->count = 0;
    for (size_t at; start < end && (at = first_above(mappings, start)) < mappings->count &&
                    mappings->items[at].start < end;) {
        struct heap_mapping below = mappings->items[at], piece = below, above = below;

        memmove(&mappings->items[at], &mappings->items[at + 1],
                (--mappings->count - at) * sizeof(piece));
        below.end = piece.start = MAX(piece.start, start);
        above.start = piece.end = MIN(piece.end, end);
        if (array_push(taken, piece) || insert(mappings, below) || insert(mappings, above))
            return -1;
    }
    return 0;
}

static bool any_recorded(const heap_mappings *pieces)
{
    array_for_each (piece, pieces)
        if (piece->recorded)
            return true;
    return false;
}

static int unmap(const struct call *call, struct heap_thread *thread, uint64_t start, uint64_t size)
{
    struct heap_state *heap = call->state;

    if (free_space_remove(&heap->free_space, start, start + size) ||
        cut(&heap->mappings, start, start + size, &thread->unmapped))
        return -1;
    if (!any_recorded(&thread->unmapped))
        return 0;
    return heap_write(call, RECORD_FREE,
                      (struct memory_record){.address = start, .size = size, .form = FORM_MAPPED});
}

static uint64_t size_taken(const struct call *call)
{
    const __u64 *args = call->event->args;

    if (call->row->kind == CALL_MUNMAP)
        return whole_pages(args[HEAP_SIZE]);
    return args[HEAP_FLAGS] & MREMAP_DONTUNMAP ? 0 : whole_pages(args[HEAP_OLD_SIZE]);
}

static int give_back(const struct call *call, struct heap_thread *thread)
{
    struct heap_state *heap = call->state;
    struct memory_record memory = {.address = call->event->args[HEAP_OLD],
                                   .size = size_taken(call),
                                   .form = FORM_MAPPED,
                                   .status = call->event->status};

    /* Otherwise they are an earlier call's, and this one's entry was lost. */
    if (!thread->unmapped.count || thread->unmapped.items[0].start - memory.address >= memory.size)
        return 0;
    array_for_each (piece, &thread->unmapped)
        if (insert(&heap->mappings, *piece))
            return -1;
    return any_recorded(&thread->unmapped) ? heap_write(call, RECORD_FREE_FAILED, memory) : 0;
}

/* What mremap is given from before the attach could be a file's pages. */
static bool gives_block(const struct call *call, const struct heap_thread *thread)
{
    const struct heap_state *heap = call->state;
    const __u64 *args = call->event->args;

    if (call->row->kind == CALL_MMAP)
        return args[HEAP_FLAGS] & MAP_ANONYMOUS && args[HEAP_PROTECTION] &&
               !heap_call_is_allocators(call);
    if (size_taken(call))
        return thread->unmapped.count;
    size_t at = first_above(&heap->mappings, args[HEAP_OLD]);
    return at < heap->mappings.count && heap->mappings.items[at].start <= args[HEAP_OLD];
}

static int note_result(const struct call *call, struct heap_thread *thread)
{
    struct heap_state *heap = call->state;
    const __u64 *args = call->event->args;
    uint64_t start = args[RESULT_ARG];
    struct memory_record memory = {
        .size = whole_pages(args[HEAP_SIZE]), .requested = args[HEAP_SIZE], .form = FORM_MAPPED};
    bool is_block = gives_block(call, thread);
    bool recorded = is_block && args[HEAP_SIZE] >= call->decoder->extras->min_size;

    if (start == (uintptr_t)MAP_FAILED) {
        memory.status = FAILED;
        if (call->row->kind == CALL_MREMAP && give_back(call, thread))
            return -1;
        return recorded ? heap_write(call, RECORD_ALLOC_FAILED, memory) : 0;
    }
    /* At a fixed address, it has replaced whatever was there. */
    if (unmap(call, thread, start, memory.size))
        return -1;
    if (is_block && insert(&heap->mappings, (struct heap_mapping){start, start + memory.size,
                                                                  heap->epoch, recorded}))
        return -1;
    /* Every block in a new part of the heap will be seen. The rest is the allocator's records. */
    if (heap->keeps_free_space && call->row->kind == CALL_MMAP && heap_call_is_allocators(call) &&
        (args[HEAP_FLAGS] & (MAP_ANONYMOUS | MAP_STACK)) == MAP_ANONYMOUS)
        return free_space_add(&heap->free_space, start, start + memory.size);
    memory.address = start;
    return recorded ? heap_write(call, RECORD_ALLOC, memory) : 0;
}

int decode_heap_mapping(const struct call *call, struct heap_thread *thread)
{
    uint64_t address = call->event->args[HEAP_OLD];

    /* An address inside a page is refused. */
    if (!(call->event->flags & EVENT_RESULT))
        return unmap(call, thread, address, whole_pages(address) == address ? size_taken(call) : 0);
    int status =
        call->row->kind == CALL_MUNMAP ? give_back(call, thread) : note_result(call, thread);
    thread->unmapped.count = 0;
    return status;
}

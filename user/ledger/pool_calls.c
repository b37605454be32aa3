/* Ties a pool's blocks to its segments, and keeps its figures. */
#include "base/hot_path.h"
#include "ledger/ledger_state.h"

static void set_reserved(struct book *book, uint64_t bytes)
{
    const struct step *step = &book->process->steps.open;
    struct pool *pool = &book->pool;

    if (!pool->has_totals)
        pool->has_reserved = !pool->has_loose_blocks && pool->had_segments;
    if (step->chosen)
        pool->peak_reserved_bytes = MAX(pool->peak_reserved_bytes, bytes);
    pool->reserved_bytes = bytes;
    step_table_note_reserved(&book->steps, step, pool->has_reserved ? bytes : 0);
}

static void gain_segment(struct book *book, uint64_t bytes)
{
    book->pool.segment_bytes += bytes;
    book->pool.had_segments = true;
    if (!book->pool.has_totals)
        set_reserved(book, book->pool.segment_bytes);
}

/* A pool makes no record when it empties its cache, so its last totals can be out of date. */
static void lose_segment(const struct segment *part)
{
    struct pool *pool = &part->pool->pool;

    pool->segment_bytes -= part->size;
    set_reserved(part->pool, pool->reserved_bytes - MIN(part->size, pool->reserved_bytes));
}

int pool_drop_segments(struct process *process, uint64_t address, uint64_t size)
{
    return segments_cut(&process->segments, address, size, lose_segment);
}

void pool_note_unknown_release(struct process *process)
{
    array_for_each (book, &process->books) {
        struct pool *pool = &(*book)->pool;

        if (!pool->has_totals || pool->reserved_bytes <= pool->segment_bytes)
            continue;
        pool->has_reserved = false;
        set_reserved(*book, pool->reserved_bytes);
    }
}

int pool_add_segment(struct process *process, struct segment segment)
{
    segment.size = end_of(segment.address, segment.size) - segment.address;
    if (!segment.size)
        return 0;
    if (pool_drop_segments(process, segment.address, segment.size) ||
        segments_insert(&process->segments, segment))
        return -1;
    gain_segment(segment.pool, segment.size);
    return 0;
}

/* A segment is its first pool's, unless that was a guess, or ATB working in another's memory. */
static void claim(struct segment *segment, struct book *book)
{
    bool is_weak = segment->is_guess || segment->pool->layer == LAYER_ATB;

    if (!is_weak || book->layer == LAYER_ATB)
        return;
    segment->is_guess = false;
    if (segment->pool == book)
        return;
    lose_segment(segment);
    segment->pool = book;
    gain_segment(book, segment->size);
    if (segment->site)
        segment->site->pool = book;
}

static int tie(struct process *process, struct segment segment, struct block *holder)
{
    if (segment_at(&process->segments, segment.address))
        return 0;
    if (holder) {
        segment.site = holder->site;
        holder->site->pool = segment.pool;
        holder->site->segments += holder->chosen && !holder->was_segment;
        holder->was_segment = true;
    }
    return pool_add_segment(process, segment);
}

static int find_segments(struct process *process, struct book *book, uint64_t low, uint64_t high)
{
    const struct mapping *mapping;
    struct block *holder;

    if (blocks_last(process, LAYER_HAL, FORM_PLAIN, low, end_of(low, 1), &holder))
        return -1;
    if (holder)
        return tie(process,
                   (struct segment){block_address(holder), holder->size, SEGMENT_BLOCK, book},
                   holder);
    while ((mapping = virtual_last_mapping(&process->virtual_memory, low, high))) {
        high = map_key_of(mapping);
        if (tie(process, (struct segment){high, mapping->size, SEGMENT_MAPPING, book},
                handle_block_of(process, mapping)))
            return -1;
    }
    return 0;
}

/* Gives whether the range lies wholly in segments, and clears `is_own` if one is another pool's. */
static bool claim_range(struct process *process, struct book *book, uint64_t low, uint64_t high,
                        bool *is_own)
{
    segment_list *segments = &process->segments;

    for (size_t i = segments_from(segments, low); low < high; i++) {
        if (i == segments->count || segments->items[i].address > low)
            return false;
        claim(&segments->items[i], book);
        *is_own &= segments->items[i].pool == book;
        low = segments->items[i].address + segments->items[i].size;
    }
    return true;
}

HOT_PATH int pool_place_block(struct process *process, const struct block *block)
{
    struct book *book = block->site->book;
    uint64_t low = block_address(block), high = end_of(low, block->size);
    bool is_own = true;

    if (!claim_range(process, book, low, high, &is_own)) {
        if (find_segments(process, book, low, high))
            return -1;
        is_own &= claim_range(process, book, low, high, &is_own);
    }
    book->pool.has_loose_blocks |= !is_own;
    return 0;
}

int pool_find_device(struct process *process, uint64_t address, int32_t *device)
{
    const struct segment *segment = segment_at(&process->segments, address);
    struct block *holder = NULL;

    if (!segment && blocks_holding(process, LAYER_HAL, address, &holder))
        return -1;
    if (segment || holder)
        *device = segment ? segment->pool->device : holder->site->book->device;
    return 0;
}

/* After a disagreement the book follows the pool, so that one lost event counts once. */
static void compare_totals(struct book *book, const struct memory_record *call, bool is_stray)
{
    struct pool *pool = &book->pool;
    int64_t unseen = (int64_t)(call->totals.allocated - book->steps.live_bytes);

    if (!pool->has_totals) {
        pool->disagreements += unseen < 0;
        pool->bytes_before_attach = (uint64_t)MAX(unseen, 0) + (is_stray ? call->size : 0);
    } else if (unseen != pool->unseen_bytes) {
        pool->disagreements += !is_stray || unseen < 0 || unseen > pool->unseen_bytes;
    }
    pool->unseen_bytes = unseen;
    pool->has_totals = true;
    pool->has_reserved = true;
}

HOT_PATH void pool_update(struct book *book, const struct memory_record *call, bool is_stray)
{
    const struct pool_totals *totals = &call->totals;
    struct pool *pool = &book->pool;

    if (totals->known)
        compare_totals(book, call, is_stray);
    pool->allocated_bytes = book->steps.live_bytes + (uint64_t)pool->unseen_bytes;
    pool->awaiting_bytes = totals->known && totals->active >= totals->allocated
                               ? totals->active - totals->allocated
                               : pool->seen_awaiting_bytes;
    set_reserved(book, totals->known ? totals->reserved : pool->reserved_bytes);
}

void pool_stop_awaiting(struct process *process, enum layer layer, uint64_t address,
                        struct placed_block *gone)
{
    const struct block *block = map_find(&process->awaiting[layer], address);

    gone->block.site = NULL;
    if (!block)
        return;
    *gone = (struct placed_block){address, *block};
    block->site->book->pool.seen_awaiting_bytes -= block->size;
    map_remove(&process->awaiting[layer], address);
}

int pool_await(struct process *process, const struct block *block)
{
    struct book *book = block->site->book;
    struct block *kept = map_ensure(&process->awaiting[book->layer], block_address(block));

    if (!kept)
        return -1;
    book->pool.seen_awaiting_bytes += block->size - kept->size;
    *kept = *block;
    return 0;
}

int ledger_on_reusable(struct ledger *ledger, struct process *process, const struct record *record)
{
    const struct memory_record *call = &record->memory;
    struct placed_block gone;
    struct book *book;

    if (!layer_is_pool(call->layer))
        return 0;
    pool_stop_awaiting(process, call->layer, call->address, &gone);
    if (!gone.block.site && !call->totals.known)
        return 0;
    book = gone.block.site ? gone.block.site->book
                           : ledger_book(ledger, process, call->layer, call->device);
    if (!book)
        return -1;
    pool_update(book, call, false);
    return ledger_announce_call(
        ledger, &(struct event){record, process, book, gone.block.site ? &gone.block : NULL},
        gone.block.site ? gone.block.chosen : process->steps.open.chosen);
}

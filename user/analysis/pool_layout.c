#include "analysis/pool_layout.h"

#include "analysis/book_order.h"
#include "analysis/moment.h"

struct survey {
    const struct summary *summary;
    pool_layout_list *layouts;
    struct moment moment;
    const struct book *only;
};

/* One book of the replay, while it is laid out. */
struct draft {
    const struct summary *summary;
    const struct book *book;
    struct pool_layout *layout;
    ARRAY(struct extent) blocks; /* in order of address */
    size_t next;                 /* the first that can reach into the next piece */
    struct map pins;             /* by site */
};

struct pin_tally {
    struct pin pin;
    const struct segment *last_piece;
    const struct extent *last_block;
};

static uint64_t extent_end(const struct extent *extent)
{
    return extent->address + MIN(extent->size, UINT64_MAX - extent->address);
}

static int gather(struct draft *draft, const struct block *block, bool awaits_stream)
{
    if (block->site->book != draft->book)
        return 0;
    const struct site *site = replay_original_site(draft->summary, block->site);
    return array_push(&draft->blocks,
                      (struct extent){block_address(block), block->size, site, awaits_stream});
}

static int gather_live(void *draft, const struct block *block)
{
    return gather(draft, block, false);
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct extent *)left)->address, ((const struct extent *)right)->address);
}

static int gather_blocks(struct draft *draft)
{
    const struct process *process = draft->book->process;
    const struct block *block;

    if (process_walk_blocks(process, gather_live, draft))
        return -1;
    map_for_each (block, &process->awaiting[draft->book->layer])
        if (gather(draft, block, true))
            return -1;
    array_sort(&draft->blocks, compare_addresses);
    return 0;
}

/* Adds to the last segment. With `continues`, it is more of that segment's last extent. */
static int add_extent(struct pool_layout *layout, struct extent extent, bool continues)
{
    struct segment_layout *segment = array_last(&layout->segments);

    if (!extent.size)
        return 0;
    continues = segment->extent_count && array_last(&layout->extents)->site == extent.site &&
                (continues || !extent.site);
    if (continues)
        array_last(&layout->extents)->size += extent.size;
    else if (array_push(&layout->extents, extent))
        return -1;
    segment->extent_count += !continues;
    if (extent.site) {
        segment->blocks += !continues;
        segment->used_bytes += extent.size;
    } else {
        segment->largest_gap = MAX(segment->largest_gap, array_last(&layout->extents)->size);
        layout->largest_gap = MAX(layout->largest_gap, segment->largest_gap);
    }
    return 0;
}

static const struct extent *block_before(const struct draft *draft, size_t index, uint64_t address)
{
    const struct extent *block = index < draft->blocks.count ? &draft->blocks.items[index] : NULL;

    return block && block->address < address ? block : NULL;
}

static bool continues_segment(const struct draft *draft, const struct segment *piece)
{
    if (!draft->layout->segments.count)
        return false;
    const struct segment_layout *last = array_last(&draft->layout->segments);
    /* A declared piece does not say that it is expandable, but a block across its start does. */
    return last->address + last->size == piece->address &&
           ((piece->kind == SEGMENT_MAPPING && last->expandable) ||
            block_before(draft, draft->next, piece->address));
}

static int open_segment(struct draft *draft, const struct segment *piece)
{
    struct pool_layout *layout = draft->layout;
    bool is_mapping = piece->kind == SEGMENT_MAPPING;

    if (continues_segment(draft, piece)) {
        array_last(&layout->segments)->size += piece->size;
        array_last(&layout->segments)->expandable = true;
        return 0;
    }
    return array_push(&layout->segments,
                      (struct segment_layout){piece->address, piece->size, is_mapping,
                                              .first_extent = layout->extents.count});
}

static int count_pins(struct draft *draft, const struct segment *piece, uint64_t used)
{
    uint64_t end = piece->address + piece->size;
    const struct extent *block;

    for (size_t i = draft->next; (block = block_before(draft, i, end)); i++) {
        struct pin_tally *tally = map_ensure(&draft->pins, (uintptr_t)block->site);
        uint64_t from = MAX(block->address, piece->address), to = MIN(extent_end(block), end);
        uint64_t bytes = MIN(to - MIN(from, to), used);

        if (!tally)
            return -1;
        tally->pin.site = block->site;
        tally->pin.blocks += tally->last_block != block;
        tally->pin.segments += tally->last_piece != piece;
        tally->pin.bytes += bytes;
        tally->pin.pinned_bytes +=
            (uint64_t)((unsigned __int128)(piece->size - used) * bytes / used);
        tally->last_block = block;
        tally->last_piece = piece;
    }
    return 0;
}

/* A piece is what the pool can give back at once: a whole segment, or one mapping of it. */
static int add_piece(struct draft *draft, const struct segment *piece)
{
    uint64_t reached = piece->address, end = piece->address + piece->size, used = 0;
    const struct extent *block;

    while ((block = block_before(draft, draft->next, reached)) && extent_end(block) <= reached)
        draft->next++;
    if (open_segment(draft, piece))
        return -1;
    for (size_t i = draft->next; (block = block_before(draft, i, end)); i++) {
        /* Blocks overlap only if frees were lost. */
        uint64_t from = MAX(block->address, reached), to = MAX(MIN(extent_end(block), end), from);
        struct extent part = {from, to - from, block->site, block->awaits_stream};

        if (add_extent(draft->layout, (struct extent){reached, from - reached}, false) ||
            add_extent(draft->layout, part, block->address < piece->address))
            return -1;
        used += part.size;
        reached = to;
    }
    if (add_extent(draft->layout, (struct extent){reached, end - reached}, false))
        return -1;
    draft->layout->releasable_bytes += used ? 0 : piece->size;
    return used && used <= piece->size / 2 ? count_pins(draft, piece, used) : 0;
}

static int compare_pins(const void *left, const void *right)
{
    const struct pin *a = left, *b = right;

    return COMPARE(b->pinned_bytes, a->pinned_bytes) ?: site_order(a->site, b->site);
}

static int conclude(struct draft *draft)
{
    struct pool_layout *layout = draft->layout;
    const struct pool *pool = &layout->pool;
    const struct pin_tally *tally;
    uint64_t size = 0, free_bytes = 0;

    array_for_each (segment, &layout->segments) {
        size += segment->size;
        free_bytes += segment->size - segment->used_bytes;
    }
    layout->covers_pool = pool->has_reserved && size >= pool->reserved_bytes;
    layout->knows_gaps = layout->segments.count &&
                         (pool->unseen_bytes <= 0 || free_bytes <= pool_cached_bytes(pool));
    map_for_each (tally, &draft->pins)
        if (layout->knows_gaps && array_push(&layout->pins, tally->pin))
            return -1;
    array_sort(&layout->pins, compare_pins);
    return 0;
}

static int lay_out(void *context, const struct book *book, uint64_t time)
{
    const struct survey *survey = context;
    const struct book *original = replay_original_book(survey->summary, book);
    struct pool_layout layout = {original, moment_for(survey->summary, survey->moment, original),
                                 time, open_step_of(book->process), book->pool};

    /* ATB lays its blocks out in its caller's memory, and keeps none. */
    if (!layer_is_pool(book->layer) || book->layer == LAYER_ATB ||
        (survey->only && original != survey->only))
        return 0;
    if (array_push(survey->layouts, layout))
        return -1;

    struct draft draft = {survey->summary, book, array_last(survey->layouts),
                          .pins = MAP_OF(struct pin_tally)};
    int result = gather_blocks(&draft);
    array_for_each (piece, &book->process->segments)
        if (!result && piece->pool == book)
            result = add_piece(&draft, piece);
    if (!result)
        result = conclude(&draft);
    array_free(&draft.blocks);
    map_clear(&draft.pins);
    return result;
}

static int compare_layouts(const void *left, const void *right)
{
    return book_order(((const struct pool_layout *)left)->book,
                      ((const struct pool_layout *)right)->book);
}

int pool_layouts_at(pool_layout_list *layouts, const struct summary *summary, struct moment moment,
                    const struct book *only)
{
    struct survey survey = {summary, layouts, moment, only};

    *layouts = (pool_layout_list){0};
    int result =
        moment_visit(summary, moment, &(struct moment_visitor){lay_out, {.context = &survey}});
    array_sort(layouts, compare_layouts);
    return result;
}

void pool_layouts_free(pool_layout_list *layouts)
{
    array_for_each (layout, layouts) {
        array_free(&layout->segments);
        array_free(&layout->extents);
        array_free(&layout->pins);
    }
    array_free(layouts);
}

/* Each pool's segments and gaps at an instant, and the sites that pin them. */
#include "analysis/moment.h"
#include "analysis/pool_layout.h"
#include "output/site_sheet.h"
#include "output/view_writers.h"

#define DEFAULT_ROWS 10

struct pooled_segment {
    const struct pool_layout *layout;
    const struct segment_layout *segment;
};

typedef ARRAY(struct pooled_segment) pooled_segment_list;

static void write_pools(struct site_sheet *page, const pool_layout_list *layouts)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"at", "AT", COLUMN_TEXT},
        {"time_ns", NULL, COLUMN_TIME},
        {"step", NULL, COLUMN_ID},
        {"reserved_bytes", "RESERVED", COLUMN_BYTES},
        {"live_bytes", "LIVE", COLUMN_BYTES},
        {"awaiting_bytes", NULL, COLUMN_BYTES},
        {"free_bytes", "FREE", COLUMN_BYTES},
        {"largest_gap", "LARGEST GAP", COLUMN_BYTES},
        {"releasable_bytes", "RELEASABLE", COLUMN_BYTES},
        {"segments", "SEGMENTS", COLUMN_COUNT},
    };

    sheet_table(&page->sheet, "pools", "Pools", columns, COUNT_OF(columns));
    array_for_each (layout, layouts) {
        const struct pool *pool = &layout->pool;
        bool is_whole = layout->covers_pool && layout->knows_gaps;

        sheet_row(&page->sheet,
                  (struct cell[]){BOOK_CELLS(layout->book), CELL_TEXT(moment_name(layout->moment)),
                                  time_cell(page, layout->time), STEP_CELL(layout->step),
                                  CELL_IF(pool->has_reserved, pool->reserved_bytes),
                                  CELL(pool->allocated_bytes), CELL(pool->awaiting_bytes),
                                  CELL_IF(pool->has_reserved, pool_cached_bytes(pool)),
                                  CELL_IF(is_whole, layout->largest_gap),
                                  CELL_IF(is_whole, layout->releasable_bytes),
                                  CELL_IF(layout->covers_pool, layout->segments.count)});
    }
}

static void note_unknowns(struct sheet *sheet, const struct pool_layout *layout)
{
    struct title pool = book_title("The pool", layout->book);

    if (layout->segments.count && !layout->knows_gaps)
        sheet_note(sheet, "%s has blocks that were not traced, so its gaps are unknown.",
                   pool.text);
    else if (!layout->covers_pool)
        sheet_note(sheet,
                   "%s has segments that were not traced, such as those from before the attach. "
                   "The tables below leave them out.",
                   pool.text);
}

static void write_pins(struct site_sheet *page, const pool_layout_list *layouts)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"pinned_bytes", "PINNED", COLUMN_BYTES},
        {"segments", "SEGMENTS", COLUMN_COUNT},
        {"blocks", "BLOCKS", COLUMN_COUNT},
        {"bytes", "BYTES", COLUMN_BYTES},
        SITE_COLUMNS,
    };

    sheet_table(&page->sheet, "pins", "Sites whose blocks pin segments that are mostly free",
                columns, COUNT_OF(columns));
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    /* By rank within each pool, so that the first pool does not take all the rows. */
    for (size_t rank = 0, written = 1; written; rank++) {
        written = 0;
        array_for_each (layout, layouts) {
            if (rank >= layout->pins.count)
                continue;
            const struct pin *pin = &layout->pins.items[rank];
            sheet_row(&page->sheet,
                      (struct cell[]){BOOK_CELLS(layout->book), CELL(pin->pinned_bytes),
                                      CELL(pin->segments), CELL(pin->blocks), CELL(pin->bytes),
                                      SITE_CELLS(page, pin->site)});
            written++;
        }
    }
}

static uint64_t free_bytes_of(const struct segment_layout *segment)
{
    return segment->size - segment->used_bytes;
}

static int compare_free_bytes(const void *left, const void *right)
{
    const struct pooled_segment *a = left, *b = right;

    return COMPARE(free_bytes_of(b->segment), free_bytes_of(a->segment)) ?:
           COMPARE(a->layout, b->layout) ?: COMPARE(a->segment->address, b->segment->address);
}

static int list_segments(pooled_segment_list *list, const pool_layout_list *layouts)
{
    array_for_each (layout, layouts)
        array_for_each (segment, &layout->segments)
            if (layout->knows_gaps && array_push(list, (struct pooled_segment){layout, segment}))
                return -1;
    array_sort(list, compare_free_bytes);
    return 0;
}

static void write_segments(struct site_sheet *page, const pooled_segment_list *list)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"address", "ADDRESS", COLUMN_ADDRESS},
        {"size", "SIZE", COLUMN_BYTES},
        {"blocks", "BLOCKS", COLUMN_COUNT},
        {"free_bytes", "FREE", COLUMN_BYTES},
        {"largest_gap", "LARGEST GAP", COLUMN_BYTES},
        {"kind", "KIND", COLUMN_TEXT},
    };

    sheet_table(&page->sheet, "segments", "Segments, the emptiest first", columns,
                COUNT_OF(columns));
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    array_for_each (each, list) {
        const struct segment_layout *segment = each->segment;

        sheet_row(&page->sheet,
                  (struct cell[]){BOOK_CELLS(each->layout->book), CELL(segment->address),
                                  CELL(segment->size), CELL(segment->blocks),
                                  CELL(free_bytes_of(segment)), CELL(segment->largest_gap),
                                  CELL_TEXT(segment->expandable ? "expandable" : "fixed")});
    }
}

static int write_view(const struct view_request *request, const pool_layout_list *layouts,
                      const pooled_segment_list *segments)
{
    struct site_sheet page;

    site_sheet_begin(&page, request, "fragmentation");
    if (!layouts->count)
        sheet_note(&page.sheet, "No traced pool existed at that instant. Only a pool, such as "
                                "torch_npu's, has segments.");
    write_pools(&page, layouts);
    array_for_each (layout, layouts)
        note_unknowns(&page.sheet, layout);
    write_pins(&page, layouts);
    write_segments(&page, segments);
    return site_sheet_end(&page);
}

int fragmentation_view(const struct view_request *request)
{
    struct moment at = request->options->holders.at;
    pooled_segment_list segments = {0};
    pool_layout_list layouts;

    if (!at.kind)
        at.kind = MOMENT_BEFORE_TEARDOWN;
    int result = pool_layouts_at(&layouts, request->summary, at, NULL)
                     ?: list_segments(&segments, &layouts) ?: write_view(request, &layouts, &segments);
    array_free(&segments);
    pool_layouts_free(&layouts);
    return result;
}

/* Each pool's segments at the instants that tell most about fragmentation. */
#include "analysis/moment.h"
#include "analysis/oom.h"
#include "analysis/pool_layout.h"
#include "page/document.h"
#include "page/page.h"

#define MOST_PINS 50

/* Each extent is its size, then its site's row or -1 for a gap, then whether it awaits a stream. */
static cJSON *segment_item(const struct page *page, const struct pool_layout *layout,
                           const struct segment_layout *segment, bool with_extents)
{
    struct json *json = page->json;
    cJSON *item = cJSON_CreateObject();

    document_add_address(json, item, "address", segment->address);
    json_add_integer(json, item, "size", segment->size);
    json_add_integer(json, item, "used", segment->used_bytes);
    json_add_bool(json, item, "expandable", segment->expandable);
    cJSON *extents = json_add(json, item, "extents", cJSON_CreateArray());
    for (size_t i = 0; with_extents && i < segment->extent_count; i++) {
        const struct extent *extent = &layout->extents.items[segment->first_extent + i];
        int64_t row = page_site_index(page, extent->site);

        json_add_integer(json, extents, NULL, extent->size);
        json_add_signed(json, extents, NULL, extent->site && row < 0 ? -2 : row);
        json_add_integer(json, extents, NULL, extent->awaits_stream);
    }
    return item;
}

static void add_pins(const struct page *page, cJSON *item, const struct pool_layout *layout)
{
    struct json *json = page->json;
    cJSON *pins = json_add(json, item, "pins", cJSON_CreateArray());

    for (size_t i = 0; i < MIN(layout->pins.count, MOST_PINS); i++) {
        const struct pin *pin = &layout->pins.items[i];
        cJSON *row = json_add(json, pins, NULL, cJSON_CreateObject());

        json_add_signed(json, row, "site", page_site_index(page, pin->site));
        json_add_integer(json, row, "pinned", pin->pinned_bytes);
        json_add_integer(json, row, "segments", pin->segments);
        json_add_integer(json, row, "blocks", pin->blocks);
        json_add_integer(json, row, "bytes", pin->bytes);
    }
}

static cJSON *layout_item(const struct page *page, const struct pool_layout *layout, size_t *room)
{
    const struct pool *pool = &layout->pool;
    bool is_whole = layout->covers_pool && layout->knows_gaps;
    struct json *json = page->json;
    cJSON *item = cJSON_CreateObject();

    json_add_signed(json, item, "book", page_book_index(page, layout->book));
    json_add_text(json, item, "at",
                  layout->moment.kind == MOMENT_OOM ? "last OOM" : moment_name(layout->moment));
    json_add_integer(json, item, "time", layout->time);
    json_add_integer_if(json, item, "reserved", pool->has_reserved, pool->reserved_bytes);
    json_add_integer(json, item, "live", pool->allocated_bytes);
    json_add_integer_if(json, item, "free", pool->has_reserved, pool_cached_bytes(pool));
    json_add_integer_if(json, item, "largestGap", is_whole, layout->largest_gap);
    json_add_integer_if(json, item, "releasable", is_whole, layout->releasable_bytes);
    json_add_bool(json, item, "coversPool", layout->covers_pool);
    json_add_bool(json, item, "knowsGaps", layout->knows_gaps);
    json_add_integer(json, item, "segmentCount", layout->segments.count);
    add_pins(page, item, layout);
    cJSON *segments = json_add(json, item, "segments", cJSON_CreateArray());
    array_for_each (segment, &layout->segments) {
        bool fits = segment->extent_count <= *room;

        if (!*room)
            break;
        *room -= fits ? segment->extent_count : 1;
        json_add(json, segments, NULL, segment_item(page, layout, segment, fits));
    }
    return item;
}

static int write_moment(struct page *page, enum moment_kind kind, size_t room)
{
    pool_layout_list layouts;
    int status = pool_layouts_at(&layouts, page->summary, (struct moment){kind}, NULL);

    array_for_each (layout, &layouts) {
        size_t share = room / layouts.count;

        if (layout->segments.count)
            json_write_item(page->json, layout_item(page, layout, &share));
    }
    pool_layouts_free(&layouts);
    return status;
}

int page_write_segments(struct page *page)
{
    static const enum moment_kind moments[] = {MOMENT_OOM, MOMENT_BEFORE_TEARDOWN, MOMENT_PEAK};
    bool has_segments = false;

    array_for_each (book, &page->summary->books)
        has_segments |= (*book)->pool.had_segments;
    json_begin_list(page->json, "layouts");
    for (size_t i = 0; has_segments && i < COUNT_OF(moments); i++)
        if ((moments[i] != MOMENT_OOM || summary_ooms(page->summary)->kept.count) &&
            write_moment(page, moments[i], page->limits->extents / COUNT_OF(moments)))
            return -1;
    json_end_list(page->json);
    return 0;
}

/* Every level of the details view over time. A tick keeps its least and most, so no peak is lost.
 */
#include "analysis/details.h"
#include "page/document.h"
#include "page/page.h"

struct point {
    uint64_t tick, last, least, most;
};

struct series {
    struct detail about; /* as it was at its first level */
    ARRAY(struct point) points;
};

struct levels {
    struct page *page;
    struct grid grid;
    ARRAY(struct series) series;
    struct map numbers; /* 1 + the index of a series, by its key */
    size_t points;
};

static void extend(struct point *point, const struct point *later)
{
    point->last = later->last;
    point->least = MIN(point->least, later->least);
    point->most = MAX(point->most, later->most);
}

static int thin(struct levels *levels)
{
    if (grid_thin(&levels->grid))
        return -1;
    levels->points = 0;
    array_for_each (series, &levels->series) {
        struct point *points = series->points.items;
        size_t kept = 0;

        array_for_each (point, &series->points) {
            point->tick = grid_tick(&levels->grid, point->tick);
            if (kept && points[kept - 1].tick == point->tick)
                extend(&points[kept - 1], point);
            else
                points[kept++] = *point;
        }
        series->points.count = kept;
        levels->points += kept;
    }
    return 0;
}

static int on_change(void *context, uint64_t key, const struct detail *detail, uint64_t time)
{
    struct levels *levels = context;
    uint64_t level = detail->gauge.current;

    if (time > page_end(levels->page->summary))
        return 0;
    size_t *number = map_ensure(&levels->numbers, key);
    if (!number || (!*number && array_push(&levels->series, (struct series){*detail})))
        return -1;
    *number = *number ?: levels->series.count;

    __auto_type points = &levels->series.items[*number - 1].points;
    struct point point = {grid_tick(&levels->grid, time), level, level, level};
    if (points->count && array_last(points)->tick == point.tick) {
        extend(array_last(points), &point);
        return 0;
    }
    if (points->count && array_last(points)->last == level)
        return 0;
    if (array_push(points, point))
        return -1;
    levels->points++;
    while (levels->points > levels->page->limits->level_points && grid_can_thin(&levels->grid))
        if (thin(levels))
            return -1;
    return 0;
}

static void write_series(struct page *page, const struct series *series)
{
    const struct detail *about = &series->about;
    const struct point *first = series->points.items;
    struct json *json = page->json;

    fprintf(json->out,
            "{\"scope\":\"%s\",\"measure\":\"%s\",\"process\":%u,\"book\":%jd,\"library\":%u",
            detail_scope_name(about->scope), measure_name(about->measure),
            about->process ? about->process->id : 0, (intmax_t)page_book_index(page, about->book),
            stacks_text(&page->stacks, about->library));
    fprintf(json->out, ",\"first\":%ju", (uintmax_t)about->gauge.current);
    WRITE_COLUMN(json, "time", point, &series->points,
                 point->tick - (point == first ? 0 : point[-1].tick));
    WRITE_COLUMN(json, "last", point, &series->points,
                 point->last - (point == first ? 0 : point[-1].last));
    WRITE_COLUMN(json, "below", point, &series->points, point->last - point->least);
    WRITE_COLUMN(json, "above", point, &series->points, point->most - point->last);
    fputc('}', json->out);
}

int page_write_levels(struct page *page)
{
    struct levels levels = {page, {page->summary}, .numbers = MAP_OF(size_t)};
    struct json *json = page->json;
    int status = details_follow(page->summary, &(struct level_listener){on_change, &levels});

    WRITE_COLUMN(json, "levelGrid", instant, &levels.grid.instants, *instant);
    fputs(",\"levels\":[", json->out);
    array_for_each (series, &levels.series) {
        if (series != levels.series.items)
            fputc(',', json->out);
        write_series(page, series);
        array_free(&series->points);
    }
    fputc(']', json->out);
    array_free(&levels.series);
    map_clear(&levels.numbers);
    grid_free(&levels.grid);
    return status;
}

/* Turns the live books into a view. It runs between two drains of the ring, so it must be brief. */
#include "analysis/book_order.h"
#include "live/live_state.h"

#include <stdio.h>

#define RENAMINGS_PER_LOOK 256

static int name_stack(const struct live *live, const struct site *site, struct stack_line *line)
{
    const struct dictionary *dictionary = &live->dictionary;
    struct place_text name = {"(no stack)"};
    struct places places;
    int result = places_of(&places, dictionary, dictionary_stack(dictionary, site->stack),
                           site->book->layer);

    line->symbols_seen = UINT64_MAX;
    if (!result && places.list.count) {
        const struct place *headline = &places.list.items[places.headline];

        name = place_describe(headline);
        line->symbols_seen = headline->frame->python ? UINT64_MAX : live->symbols_seen;
    }
    array_free(&places.list);
    free(line->text);
    return keep_text(&line->text, name.text) ?: result;
}

/* Symbols come later than their stacks. A name is renewed at most once in a look. */
static const char *line_of(struct live *live, const struct site *site)
{
    struct stack_line *line = map_ensure(&live->lines, pack_pair(site->stack, site->book->layer));

    if (!line)
        return NULL;
    if (line->text && (line->symbols_seen >= live->symbols_seen || !live->renamings_left))
        return line->text;
    live->renamings_left -= line->text != NULL;
    return name_stack(live, site, line) ? NULL : line->text;
}

static struct growth_rate rate_of(const struct live *live, const struct floor *floor, uint64_t span)
{
    return (struct growth_rate){span, floor && span ? floor_trend(floor, &live->clock, span) : 0};
}

static int by_text(const void *left, const void *right)
{
    return strcmp(((const struct live_line *)left)->text, ((const struct live_line *)right)->text);
}

static void join_equal_lines(struct live_view *view, size_t first)
{
    struct live_line *lines = view->lines.items;
    size_t last = first;

    if (view->lines.count == first)
        return;
    qsort(lines + first, view->lines.count - first, sizeof(*lines), by_text);
    for (size_t i = first + 1; i < view->lines.count; i++) {
        if (by_text(&lines[last], &lines[i])) {
            lines[++last] = lines[i];
            continue;
        }
        lines[last].live_bytes += lines[i].live_bytes;
        lines[last].live_blocks += lines[i].live_blocks;
        lines[last].growth.per_second += lines[i].growth.per_second;
    }
    view->lines.count = last + 1;
}

static int add_lines(struct live *live, const struct watched_process *process,
                     const struct book *book, uint64_t span)
{
    size_t first = live->view.lines.count;

    array_for_each (site, &book->sites) {
        const struct floor *floor = map_find(&process->sites, (uintptr_t)*site);
        struct site_figures shown = site_estimate(*site);

        /* A traced pool's own book has the lines that matter. */
        if ((!floor && !shown.live_bytes) || site_holds_segments(*site))
            continue;
        struct live_line line = {book, line_of(live, *site), shown.live_bytes, shown.live_blocks,
                                 rate_of(live, floor, span)};
        if (!line.text || array_push(&live->view.lines, line))
            return -1;
    }
    join_equal_lines(&live->view, first);
    return 0;
}

static int add_to_device(struct live *live, const struct live_book *shown)
{
    const struct book *book = shown->book;
    const struct device_memory *told = process_device_memory(book->process, book->device);
    struct live_device *device = live_device(live, book->device);

    if (!device)
        return -1;
    device->processes += book_is_first_on_device(book);
    device->capacity_bytes = told ? told->total : device->capacity_bytes;
    if (book->layer == LAYER_HAL) {
        device->driver_bytes += shown->live_bytes;
        device->growth.known |= shown->growth.known;
        device->growth.per_second += shown->growth.per_second;
    } else if (book->pool.has_reserved) {
        device->has_pools = true;
        device->pool_bytes += shown->live_bytes;
        device->reserved_bytes += book->pool.reserved_bytes;
    }
    return 0;
}

static int add_process(struct live *live, const struct watched_process *process)
{
    static const struct watched_book unused = {.first_interval = UINT64_MAX};
    struct live_view *view = &live->view;

    view->processes++;
    view->attached_late += watched_books(process)->attached_late;
    count_ledger(&view->counters, process->ledger);
    array_for_each (book, &watched_books(process)->books) {
        const struct watched_book *watched = map_find(&process->books, (uintptr_t)*book) ?: &unused;
        uint64_t span = floor_span(&live->clock, watched->first_interval);
        struct live_book shown = {*book, level_of(*book),
                                  MAX(watched->peak_bytes, (*book)->peak_bytes),
                                  rate_of(live, &watched->floor, span)};

        if ((*book)->visible && (array_push(&view->books, shown) || add_to_device(live, &shown) ||
                                 add_lines(live, process, *book, span)))
            return -1;
    }
    return 0;
}

static int order_by_rank(const struct book *a, const struct book *b)
{
    return COMPARE(a->process->rank, b->process->rank) ?: COMPARE(a->process->pid, b->process->pid) ?:
           COMPARE(a->device, b->device) ?: COMPARE(a->layer, b->layer);
}

static int by_peak(const void *left, const void *right)
{
    const struct live_book *a = left, *b = right;

    return COMPARE(b->peak_bytes, a->peak_bytes) ?: order_by_rank(a->book, b->book);
}

static int by_live_bytes(const void *left, const void *right)
{
    const struct live_line *a = left, *b = right;

    return COMPARE(b->live_bytes, a->live_bytes) ?: order_by_rank(a->book, b->book) ?: by_text(a, b);
}

static int by_growth(const void *left, const void *right)
{
    const struct live_line *a = left, *b = right;

    return COMPARE(b->growth.per_second, a->growth.per_second) ?: by_live_bytes(a, b);
}

static int by_device(const void *left, const void *right)
{
    return COMPARE((uint32_t)((const struct live_device *)left)->device,
                   (uint32_t)((const struct live_device *)right)->device);
}

static void begin_look(struct live *live, uint64_t time)
{
    const struct floor_clock *clock = &live->clock;
    struct live_view *view = &live->view;
    uint64_t oldest = clock->ended - floor_span(clock, 1);
    struct live_device *device;

    view->time = time;
    view->growth_span = clock->starts[clock->ended % COUNT_OF(clock->starts)] -
                        clock->starts[oldest % COUNT_OF(clock->starts)];
    view->counters = live->counters;
    view->processes = view->attached_late = 0;
    view->devices.count = view->books.count = view->lines.count = view->growing.count = 0;
    live->renamings_left = RENAMINGS_PER_LOOK;
    map_for_each (device, &live->devices)
        *device = (struct live_device){device->device, .capacity_bytes = device->capacity_bytes,
                                       .ooms = device->ooms};
}

const struct live_view *live_look(struct live *live, uint64_t time)
{
    struct live_view *view = &live->view;
    const struct watched_process *process;
    const struct live_device *device;

    begin_look(live, time);
    map_for_each (process, &live->processes)
        if (add_process(live, process))
            return NULL;
    map_for_each (device, &live->devices)
        if (array_push(&view->devices, *device))
            return NULL;
    array_sort(&view->lines, by_live_bytes);
    while (view->lines.count && !array_last(&view->lines)->live_bytes)
        view->lines.count--;
    array_for_each (line, &view->lines)
        if (line->growth.per_second > 0 && array_push(&view->growing, *line))
            return NULL;
    array_sort(&view->growing, by_growth);
    array_sort(&view->devices, by_device);
    array_sort(&view->books, by_peak);
    return view;
}

/* One frame of `top`. */
#include "base/error.h"
#include "output/live_outputs.h"
#include "output/sheet.h"

#include <math.h>

#define DEFAULT_LINES 10
#define TABLES 4
#define TABLE_HEAD_ROWS 2

struct table {
    const char *title;
    const struct column *columns;
    size_t column_count;
    void (*write_row)(struct sheet *sheet, const struct live_view *view, size_t index);
    size_t count, wanted, shown;
};

static const struct column device_columns[] = {
    {"", "DEVICE", COLUMN_DEVICE},    {"", "PROCESSES", COLUMN_COUNT},
    {"", "HAL LIVE", COLUMN_BYTES},   {"", "GROWTH/MIN", COLUMN_BYTE_CHANGE},
    {"", "POOLS LIVE", COLUMN_BYTES}, {"", "RESERVED", COLUMN_BYTES},
    {"", "CAPACITY", COLUMN_BYTES},   {"", "OOMS", COLUMN_COUNT},
};

static const struct column book_columns[] = {
    {"", "PID", COLUMN_ID},         {"", "RANK", COLUMN_ID},
    {"", "DEVICE", COLUMN_DEVICE},  {"", "LAYER", COLUMN_TEXT},
    {"", "LIVE", COLUMN_BYTES},     {"", "PEAK", COLUMN_BYTES},
    {"", "RESERVED", COLUMN_BYTES}, {"", "GROWTH/MIN", COLUMN_BYTE_CHANGE},
    {"", "OOMS", COLUMN_COUNT},     {"", "COMMAND", COLUMN_TEXT},
};

static const struct column line_columns[] = {
    {"", "PID", COLUMN_ID},     {"", "RANK", COLUMN_ID},    {"", "DEVICE", COLUMN_DEVICE},
    {"", "LAYER", COLUMN_TEXT}, {"", "LIVE", COLUMN_BYTES}, {"", "GROWTH/MIN", COLUMN_BYTE_CHANGE},
    {"", "LINE", COLUMN_TEXT},
};

static struct cell growth_cell(struct growth_rate growth)
{
    double per_minute = fmax(fmin(growth.per_second * 60, 1e18), -1e18);

    return growth.known ? CELL_SIGNED(llround(per_minute)) : (struct cell){0};
}

static struct cell rank_cell(const struct process *process)
{
    return CELL_IF(process->rank >= 0, (uint64_t)process->rank);
}

static void write_device(struct sheet *sheet, const struct live_view *view, size_t index)
{
    const struct live_device *device = &view->devices.items[index];

    sheet_row(sheet, (struct cell[]){CELL_SIGNED(device->device), CELL(device->processes),
                                     CELL(device->driver_bytes), growth_cell(device->growth),
                                     CELL_IF(device->has_pools, device->pool_bytes),
                                     CELL_IF(device->has_pools, device->reserved_bytes),
                                     CELL_IF(device->capacity_bytes, device->capacity_bytes),
                                     CELL(device->ooms)});
}

static void write_book(struct sheet *sheet, const struct live_view *view, size_t index)
{
    const struct live_book *shown = &view->books.items[index];
    const struct book *book = shown->book;
    uint64_t ooms = 0;

    array_for_each (site, &book->sites)
        ooms += (*site)->ooms;
    sheet_row(sheet, (struct cell[]){CELL(book->process->pid), rank_cell(book->process),
                                     CELL_SIGNED(book->device), CELL_TEXT(layer_name(book->layer)),
                                     CELL(shown->live_bytes), CELL(shown->peak_bytes),
                                     CELL_IF(book->pool.has_reserved, book->pool.reserved_bytes),
                                     growth_cell(shown->growth), CELL(ooms),
                                     CELL_TEXT(book->process->command)});
}

static void write_line(struct sheet *sheet, const struct live_line *line)
{
    const struct book *book = line->book;

    sheet_row(sheet, (struct cell[]){CELL(book->process->pid), rank_cell(book->process),
                                     CELL_SIGNED(book->device), CELL_TEXT(layer_name(book->layer)),
                                     CELL(line->live_bytes), growth_cell(line->growth),
                                     CELL_TEXT(line->text)});
}

static void write_largest(struct sheet *sheet, const struct live_view *view, size_t index)
{
    write_line(sheet, &view->lines.items[index]);
}

static void write_growing(struct sheet *sheet, const struct live_view *view, size_t index)
{
    write_line(sheet, &view->growing.items[index]);
}

/* Gives the number of lines. */
static size_t write_head(struct screen *screen, const struct live_view *view, bool is_terminal)
{
    const struct live_counters *counters = &view->counters;
    size_t lines = 1;

    screen_line(screen, STYLE_PLAIN, "At %s: %zu process%s, %s event%s, %s lost, %s OOM%s%s",
                label_duration(view->time).text, view->processes, view->processes == 1 ? "" : "es",
                label_count(counters->events).text, plural(counters->events),
                label_count(counters->lost_events).text,
                label_count(counters->ooms + counters->oom_kills).text,
                plural(counters->ooms + counters->oom_kills), is_terminal ? ". q quits." : "");
    if (view->growth_span && lines++)
        screen_line(screen, STYLE_PLAIN, "  Growth is over the last %s.%s",
                    label_duration(view->growth_span).text,
                    view->attached_late ? " Only pools' totals have blocks from before." : "");
    if ((counters->lost_events || counters->blind_spots) && lines++)
        screen_line(screen, STYLE_PLAIN, "  Some calls were not seen, so figures can be wrong.%s",
                    counters->lost_events ? " Try a larger --buffer." : "");
    if (view->sample_bytes && lines++)
        screen_line(screen, STYLE_PLAIN, "  Stacks are sampled below %s, so sites are estimates.",
                    label_bytes(view->sample_bytes).text);
    for (size_t i = 0; i < LIVE_NOTICES && view->notices[i]; i++, lines++)
        screen_line(screen, STYLE_PLAIN, "  Note: %s", view->notices[i]);
    return lines;
}

/* A row to each table in turn, so that a small window has something of each. */
static void share_rows(struct table *tables, size_t rows)
{
    for (bool gave = true; gave;) {
        gave = false;
        for (struct table *table = tables; table < tables + TABLES; table++) {
            size_t cost = table->shown ? 1 : TABLE_HEAD_ROWS + 2;

            if (table->shown == MIN(table->count, table->wanted) || cost > rows)
                continue;
            rows -= cost;
            table->shown++;
            gave = true;
        }
    }
}

static void write_table(struct sheet *sheet, const struct live_view *view,
                        const struct table *table)
{
    char title[96];

    snprintf(title, sizeof(title), table->shown < table->count ? "%s (%zu of %zu)" : "%s",
             table->title, table->shown, table->count);
    sheet_table(sheet, "", title, table->columns, table->column_count);
    for (size_t i = 0; i < table->shown; i++)
        table->write_row(sheet, view, i);
}

static int write_unclipped(FILE *out, const struct live_view *view, const struct frame_shape *shape)
{
    size_t lines = shape->top ?: DEFAULT_LINES;
    struct table tables[TABLES] = {
        {"Devices", device_columns, COUNT_OF(device_columns), write_device, view->devices.count,
         SIZE_MAX},
        {"Processes", book_columns, COUNT_OF(book_columns), write_book, view->books.count,
         SIZE_MAX},
        {"Sites that grow", line_columns, COUNT_OF(line_columns), write_growing,
         view->growing.count, lines},
        {"Sites by live bytes", line_columns, COUNT_OF(line_columns), write_largest,
         view->lines.count, lines},
    };
    struct view_request request = {out};
    /* The head counts as a table, so that an empty line follows it. */
    struct sheet sheet = {&request, .screen = {out, .width = UINT16_MAX}, .tables = 1};
    size_t used = write_head(&sheet.screen, view, shape->height);

    share_rows(tables, shape->height ? shape->height - MIN(used, shape->height) : SIZE_MAX);
    for (const struct table *table = tables; table < tables + TABLES; table++)
        if (table->shown)
            write_table(&sheet, view, table);
    if (!view->devices.count)
        screen_line(&sheet.screen, STYLE_PLAIN, "  Nothing has been allocated yet.");
    return sheet_end(&sheet);
}

int top_frame_write(FILE *out, const struct live_view *view, const struct frame_shape *shape)
{
    /* Clipping needs room for its ellipsis. */
    struct screen screen = {out, shape->colour, shape->width ? MAX(shape->width, 4) : UINT16_MAX};
    char *text = NULL;
    size_t size, lines = 0;
    FILE *whole = open_memstream(&text, &size);

    if (!whole)
        return fail_no_memory();
    screen.failed = write_unclipped(whole, view, shape);
    screen.failed |= fclose(whole) != 0;
    for (char *rest = text;
         !screen.failed && *rest && (!shape->height || lines++ < shape->height);) {
        const char *line = strsep(&rest, "\n");

        screen_line(&screen, *line && *line != ' ' ? STYLE_HEADING : STYLE_PLAIN, "%s", line);
    }
    free(text);
    return screen.failed ? fail_no_memory() : 0;
}

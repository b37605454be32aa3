/* Prometheus's text format. An unknown value has no series. */
#include "base/text.h"
#include "output/live_outputs.h"

#include <version.h>

struct page {
    FILE *out;
    const struct metrics_source *source;
    const char *name; /* of the family being written */
};

static void begin_family(struct page *page, const char *name, const char *help)
{
    const char *suffix = strrchr(name, '_');

    page->name = name;
    fprintf(page->out, "# HELP msleaks_%s %s\n# TYPE msleaks_%s %s\n", name, help, name,
            suffix && !strcmp(suffix, "_total") ? "counter" : "gauge");
}

static void begin_series(const struct page *page)
{
    fprintf(page->out, "msleaks_%s{tracer=", page->name);
    text_write_label(page->out, page->source->tracer);
}

static void add_text(const struct page *page, const char *key, const char *text)
{
    fprintf(page->out, ",%s=", key);
    text_write_label(page->out, text);
}

static void add_device(const struct page *page, int32_t device)
{
    if (device >= 0)
        fprintf(page->out, ",device=\"%d\"", device);
    else
        add_text(page, "device", device == DEVICE_HOST ? "host" : "unknown");
}

static void add_book(const struct page *page, const struct book *book)
{
    fprintf(page->out, ",pid=\"%u\"", book->process->pid);
    if (book->process->rank >= 0)
        fprintf(page->out, ",rank=\"%d\"", book->process->rank);
    add_device(page, book->device);
    add_text(page, "layer", layer_name(book->layer));
}

/* Prometheus keeps doubles, which hold any real count of bytes exactly. */
static void end_series(const struct page *page, double value)
{
    fprintf(page->out, "} %.16g\n", value);
}

static void write_single(struct page *page, const char *name, const char *help, double value)
{
    begin_family(page, name, help);
    begin_series(page);
    end_series(page, value);
}

static void write_for_book(const struct page *page, const struct book *book, double value)
{
    begin_series(page);
    add_book(page, book);
    end_series(page, value);
}

static void write_for_device(const struct page *page, int32_t device, uint64_t value)
{
    begin_series(page);
    add_device(page, device);
    end_series(page, (double)value);
}

static void write_tracer(struct page *page)
{
    const struct metrics_source *source = page->source;
    uint64_t wall_ms = source->wall_ns / NS_PER_MS;

    begin_family(page, "info", "The tracer's version, and its --run-id.");
    begin_series(page);
    add_text(page, "version", VERSION);
    if (source->run_id)
        add_text(page, "run_id", source->run_id);
    end_series(page, 1);
    write_single(page, "recording", "1 until the tracer stops in good order.", source->recording);
    write_single(page, "last_update_timestamp_seconds", "When this file was written.",
                 (double)wall_ms / 1000);
    write_single(page, "update_interval_seconds", "How often this file is written.",
                 (double)source->interval_ns / NS_PER_SECOND);
}

static void write_counters(struct page *page, const struct live_view *view)
{
    const struct live_counters *counters = &view->counters;

    write_single(page, "events_total", "Calls that were seen.", (double)counters->events);
    write_single(page, "lost_events_total", "Calls that were lost.", (double)counters->lost_events);
    write_single(page, "lost_stacks_total", "Allocations that were booked without their stack.",
                 (double)counters->lost_stacks);
    write_single(page, "blind_spots_total", "Times that an unknown number of calls went unseen.",
                 (double)counters->blind_spots);
    write_single(page, "ooms_total", "Requests for memory that were refused for good.",
                 (double)counters->ooms);
    write_single(page, "oom_kills_total", "Processes that the kernel killed for want of memory.",
                 (double)counters->oom_kills);
    begin_family(page, "device_ooms_total", "Refused requests, by device.");
    array_for_each (device, &view->devices)
        write_for_device(page, device->device, device->ooms);
}

static void write_devices(struct page *page, const struct live_view *view)
{
    begin_family(page, "device_live_bytes", "What all traced processes hold from the driver.");
    array_for_each (device, &view->devices)
        write_for_device(page, device->device, device->driver_bytes);
    begin_family(page, "device_capacity_bytes", "The device's size, as the driver told a job.");
    array_for_each (device, &view->devices)
        if (device->capacity_bytes)
            write_for_device(page, device->device, device->capacity_bytes);
}

static void write_books(struct page *page, const struct live_view *view)
{
    const struct live_book *books = view->books.items;
    size_t count = MIN(view->books.count, METRICS_BOOKS);

    write_single(page, "processes", "Traced processes that are running.", (double)view->processes);
    write_single(page, "books_left_out", "Books with peaks too low to get series.",
                 (double)(view->books.count - count));
    begin_family(page, "live_bytes", "Memory that is allocated and not freed.");
    for (size_t i = 0; i < count; i++)
        write_for_book(page, books[i].book, (double)books[i].live_bytes);
    begin_family(page, "peak_bytes", "The most that was live since tracing began.");
    for (size_t i = 0; i < count; i++)
        write_for_book(page, books[i].book, (double)books[i].peak_bytes);
    begin_family(page, "reserved_bytes", "A pool's segments, in use or cached.");
    for (size_t i = 0; i < count; i++)
        if (books[i].book->pool.has_reserved)
            write_for_book(page, books[i].book, (double)books[i].book->pool.reserved_bytes);
    begin_family(page, "growth_bytes_per_second", "The trend of the lowest live bytes.");
    for (size_t i = 0; i < count; i++)
        if (books[i].growth.known)
            write_for_book(page, books[i].book, books[i].growth.per_second);
}

static void write_lines(struct page *page, const struct live_view *view)
{
    begin_family(page, "line_growth_bytes_per_second", "The lines of code that grow fastest.");
    for (size_t i = 0; i < MIN(view->growing.count, METRICS_LINES); i++) {
        const struct live_line *line = &view->growing.items[i];

        begin_series(page);
        add_book(page, line->book);
        add_text(page, "line", line->text);
        if (view->sample_bytes)
            add_text(page, "estimated", "true");
        end_series(page, line->growth.per_second);
    }
}

void metrics_write(FILE *out, const struct live_view *view, const struct metrics_source *source)
{
    struct page page = {out, source};

    write_tracer(&page);
    write_counters(&page, view);
    if (!source->recording)
        return;
    write_devices(&page, view);
    write_books(&page, view);
    write_lines(&page, view);
}

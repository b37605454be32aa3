/* Live and peak memory by process, device and layer. */
#include "capture/facts.h"
#include "output/largest.h"
#include "output/terminal_views.h"

#define MAX_BOOKS 8
#define ROW "  %-8s %-7s %-*s %10s %8s %10s %11s  %s%s%s"
#define POOL_ROW "  %-8s %-7s %-*s %10s %10s %10s %10s %13s%s%s"
#define CONTAINER_ROW "  %-8s %-12.12s %-10s %-6s %s"
#define MIN_LAYER_WIDTH 9

static void write_row(struct screen *screen, const struct book *book, int layer_width)
{
    const struct process *process = book->process;
    char pid[16], rank[24] = "", host[80] = "";

    snprintf(pid, sizeof(pid), "%u", process->pid);
    if (process->host)
        snprintf(host, sizeof(host), "%.64s ", process->host);
    if (process->rank >= 0)
        snprintf(rank, sizeof(rank), "rank %d: ", process->rank);
    screen_line(screen, STYLE_PLAIN, ROW, pid, label_device(book->device).text, layer_width,
                layer_name(book->layer), label_bytes(book->live_bytes).text,
                label_count(book->live_blocks).text, label_bytes(book->peak_bytes).text,
                label_count(book->allocations).text, host, rank, process->command ?: "?");
}

static void write_failures(struct screen *screen, const struct summary *summary)
{
    uint64_t failed = 0;

    array_for_each (book, &summary->books)
        failed += (*book)->failed;
    if (failed)
        screen_line(screen, STYLE_WARNING, "  %s call%s to allocate or free failed.",
                    label_count(failed).text, plural(failed));
}

static struct label bytes_if(bool known, uint64_t bytes)
{
    return known ? label_bytes(bytes) : (struct label){"-"};
}

static void write_pools(struct screen *screen, const struct largest *books, int layer_width)
{
    bool has_title = false;

    for (size_t i = 0; i < books->count; i++) {
        const struct book *book = books->chosen[i].item;
        const struct pool *pool = &book->pool;
        char pid[16];

        if (!pool_has_peak(pool) || book->layer == LAYER_ATB) /* it uses its caller's memory */
            continue;
        if (!has_title) {
            screen_section(screen, "Pools, which take their memory from the driver");
            screen_line(screen, STYLE_DIM, POOL_ROW, "PID", "DEVICE", layer_width, "LAYER",
                        "RESERVED", "IN USE", "AWAITING", "CACHED", "BEFORE ATTACH", "", "");
        }
        has_title = true;
        snprintf(pid, sizeof(pid), "%u", book->process->pid);
        screen_line(screen, STYLE_PLAIN, POOL_ROW, pid, label_device(book->device).text,
                    layer_width, layer_name(book->layer),
                    bytes_if(pool->has_reserved, pool->reserved_bytes).text,
                    label_bytes(pool->allocated_bytes).text, label_bytes(pool->awaiting_bytes).text,
                    bytes_if(pool->has_reserved, pool_cached_bytes(pool)).text,
                    bytes_if(pool->has_totals, pool->bytes_before_attach).text,
                    book->process->host ? "  " : "", book->process->host ?: "");
    }
}

static bool is_first_of_its_process(const struct largest *books, size_t index)
{
    const struct book *book = books->chosen[index].item;

    for (size_t i = 0; i < index; i++)
        if (((const struct book *)books->chosen[i].item)->process == book->process)
            return false;
    return true;
}

static void write_containers(struct screen *screen, const struct dictionary *dictionary,
                             const struct largest *books)
{
    bool has_title = false;

    for (size_t i = 0; i < books->count; i++) {
        const struct process *process = ((const struct book *)books->chosen[i].item)->process;
        const char *container = dictionary_fact(dictionary, process->id, FACT_CONTAINER);
        const char *job_pid = dictionary_fact(dictionary, process->id, FACT_JOB_PID);
        char pid[16], rank[16] = "-";

        snprintf(pid, sizeof(pid), "%u", process->pid);
        if (!is_first_of_its_process(books, i) || !(container || (job_pid && strcmp(job_pid, pid))))
            continue;
        if (!has_title) {
            screen_section(screen, "Containers");
            screen_line(screen, STYLE_DIM, CONTAINER_ROW, "PID", "CONTAINER", "PID INSIDE", "RANK",
                        "LOCAL RANK");
        }
        has_title = true;
        if (process->rank >= 0)
            snprintf(rank, sizeof(rank), "%d", process->rank);
        screen_line(screen, STYLE_PLAIN, CONTAINER_ROW, pid, container ?: "-", job_pid ?: "-", rank,
                    dictionary_fact(dictionary, process->id, FACT_LOCAL_RANK) ?: "-");
    }
}

static const char *route_of(const struct summary *summary, size_t index)
{
    return dictionary_fact(&summary->dictionary, summary->processes.items[index]->id,
                           FACT_POOL_ROUTE);
}

/* Ranks mostly share a route, so each is named once. */
static void write_routes(struct screen *screen, const struct summary *summary)
{
    const char *named[MAX_BOOKS];
    size_t count = 0;

    for (size_t i = 0; i < summary->processes.count && count < COUNT_OF(named); i++) {
        const char *route = route_of(summary, i);
        size_t others = 0;

        for (size_t j = 0; route && j < count; j++)
            if (!strcmp(named[j], route))
                route = NULL;
        if (!route)
            continue;
        named[count++] = route;
        for (size_t j = i + 1; j < summary->processes.count; j++)
            others += route_of(summary, j) && !strcmp(route_of(summary, j), route);
        screen_wrapped(screen, STYLE_DIM, "  Route to torch_npu's pool in pid %s%s%s%s: %s",
                       label_pid(summary->processes.items[i]).text, others ? " and " : "",
                       others ? label_count(others).text : "", others ? " more" : "", route);
    }
}

static void write_disagreements(struct screen *screen, const struct summary *summary)
{
    const struct book *first = NULL;
    uint64_t count = 0;

    array_for_each (book, &summary->books) {
        count += (*book)->pool.disagreements;
        if (count && !first)
            first = *book;
    }
    if (first)
        screen_wrapped(screen, STYLE_WARNING,
                       "  A pool's own totals disagreed with its book %s time%s (pid %s, %s): "
                       "blocks were missed, so its sites can be wrong.",
                       label_count(count).text, plural(count), label_pid(first->process).text,
                       layer_name(first->layer));
}

static void write_title(struct screen *screen, const struct filter *filter)
{
    char title[128] = "Memory at the end of the recording, or when the process ended";

    if (filter->to.text)
        snprintf(title, sizeof(title), "Memory allocated from %s to %s, as it stood then",
                 filter->from.text ? label_duration(filter->from.time).text : "the start",
                 label_duration(filter->to.time).text);
    else if (filter->from.text)
        snprintf(title, sizeof(title), "Memory allocated from %s on, as it stood at the end",
                 label_duration(filter->from.time).text);
    screen_section(screen, title);
}

void view_books(struct screen *screen, const struct summary *summary)
{
    struct largest books = {.limit = MAX_BOOKS};
    int layer_width = MIN_LAYER_WIDTH;

    if (!summary->books.count)
        return;
    array_for_each (book, &summary->books) {
        largest_offer(&books, *book, MAX((*book)->peak_bytes, (*book)->pool.peak_reserved_bytes));
        layer_width = MAX(layer_width, (int)strlen(layer_name((*book)->layer)));
    }
    write_title(screen, &summary->options.filter);
    screen_line(screen, STYLE_DIM, ROW, "PID", "DEVICE", layer_width, "LAYER", "LIVE", "BLOCKS",
                "PEAK", "ALLOCATIONS", "", "", "COMMAND");
    for (size_t i = 0; i < books.count; i++)
        write_row(screen, books.chosen[i].item, layer_width);
    if (books.left_out)
        screen_line(screen, STYLE_DIM,
                    "  ... and %s more with lower peaks: see --json, or narrow with --pid",
                    label_count(books.left_out).text);
    write_failures(screen, summary);
    write_pools(screen, &books, layer_width);
    write_routes(screen, summary);
    write_disagreements(screen, summary);
    write_containers(screen, &summary->dictionary, &books);
}

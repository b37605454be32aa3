/* Live and peak memory by process, device and layer. */
#include "output/largest.h"
#include "output/terminal_views.h"

#define MAX_BOOKS 8
#define ROW "  %-8s %-7s %-9s %10s %8s %10s %11s  %s%s"

static void write_row(struct screen *screen, const struct book *book)
{
    const struct process *process = book->process;
    char pid[16], rank[24] = "";

    snprintf(pid, sizeof(pid), "%u", process->pid);
    if (process->rank >= 0)
        snprintf(rank, sizeof(rank), "rank %d: ", process->rank);
    screen_line(screen, STYLE_PLAIN, ROW, pid, label_device(book->device).text,
                layer_name(book->layer), label_bytes(book->live_bytes).text,
                label_count(book->live_blocks).text, label_bytes(book->peak_bytes).text,
                label_count(book->allocations).text, rank, process->command ?: "?");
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

void view_books(struct screen *screen, const struct summary *summary)
{
    struct largest books = {.limit = MAX_BOOKS};

    if (!summary->books.count)
        return;
    array_for_each (book, &summary->books)
        largest_offer(&books, *book, (*book)->peak_bytes);
    screen_section(screen, "Memory at the end of the recording, or when the process ended");
    screen_line(screen, STYLE_DIM, ROW, "PID", "DEVICE", "LAYER", "LIVE", "BLOCKS", "PEAK",
                "ALLOCATIONS", "", "COMMAND");
    for (size_t i = 0; i < books.count; i++)
        write_row(screen, books.chosen[i].item);
    if (books.left_out)
        screen_line(screen, STYLE_DIM,
                    "  ... and %s more with lower peaks: see --json, or narrow with --pid",
                    label_count(books.left_out).text);
    write_failures(screen, summary);
}

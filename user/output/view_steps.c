/* What each step allocated and did not free. */
#include "analysis/moment.h"
#include "output/largest.h"
#include "output/terminal_views.h"

#define MAX_BOOKS 2
#define MAX_ROWS 6 /* shared by the books */
#define ROW "  %-15s %12s %22s %12s%s"

static bool continues_run(const struct step_row *row)
{
    const struct step_row *previous = row - 1;

    return row->last_step == previous->step + 1 &&
           row->turnover.allocated == previous->turnover.allocated &&
           row->not_freed_in_step == previous->not_freed_in_step &&
           row->never_freed == previous->never_freed;
}

/* How many consecutive steps from `first` on have the same figures. */
static uint32_t run_length(const struct book *book, const struct step_row *first)
{
    const struct step_row *row = first + 1;

    while (row < book->steps.rows.items + book->steps.rows.count && continues_run(row))
        row++;
    return (uint32_t)(row - first);
}

/* Bytes that were never freed count twice, so they go before those that were only freed late. */
static uint64_t weight_of(const struct step_row *row)
{
    return row->not_freed_in_step + row->never_freed;
}

struct label label_steps(uint32_t first, uint32_t last)
{
    struct label label;

    if (last > first)
        snprintf(label.text, sizeof(label.text), "%u-%u", first, last);
    else
        snprintf(label.text, sizeof(label.text), "%u", first);
    return label;
}

void write_step_title(struct screen *screen, const struct summary *summary, const char *subject,
                      const struct book *book)
{
    const struct steps *steps = &book->process->steps;
    char unit[64] = "step", title[256];

    if (steps_are_windows(steps) && !summary_has_times(summary))
        snprintf(unit, sizeof(unit), "window of events");
    else if (steps_are_windows(steps))
        snprintf(unit, sizeof(unit), "window of %s", label_duration(steps->plan->period_ns).text);
    snprintf(title, sizeof(title), "%s %s (pid %s, %s, %s)", subject, unit,
             label_pid(book->process).text, label_device(book->device).text,
             layer_name(book->layer));
    screen_section(screen, title);
}

static void write_run(struct screen *screen, const struct step_row *row, uint32_t length)
{
    screen_line(screen, STYLE_PLAIN, ROW, label_steps(row->step, row[length - 1].last_step).text,
                label_bytes(row->turnover.allocated).text, label_bytes(row->not_freed_in_step).text,
                label_bytes(row->never_freed).text, length > 1 ? "  each" : "");
}

static uint64_t steps_in_row(const struct step_row *row)
{
    return row->last_step - row->step + 1;
}

static void write_book(struct screen *screen, const struct summary *summary,
                       const struct book *book, size_t max_rows)
{
    struct largest runs = {.limit = max_rows};
    bool windows = steps_are_windows(&book->process->steps);
    uint64_t other_steps = 0, other_bytes = 0;

    for (size_t i = 0; i < book->steps.rows.count;) {
        const struct step_row *row = &book->steps.rows.items[i];
        uint32_t length = run_length(book, row);

        largest_offer(&runs, row, weight_of(row) * length);
        other_steps += steps_in_row(row) * length;
        other_bytes += row->never_freed * length;
        i += length;
    }
    write_step_title(screen, summary, "Memory allocated and not freed in each", book);
    screen_line(screen, STYLE_DIM, ROW, windows ? "WINDOW" : "STEP", "ALLOCATED",
                windows ? "NOT FREED IN IT" : "NOT FREED IN THE STEP", "NEVER FREED", "");
    for (size_t i = 0; i < runs.count; i++) {
        const struct step_row *row = runs.chosen[i].item;
        uint32_t length = run_length(book, row);

        write_run(screen, row, length);
        other_steps -= steps_in_row(row) * length;
        other_bytes -= row->never_freed * length;
    }
    if (other_steps)
        screen_line(screen, STYLE_DIM, "  ... and %s other %s%s, with %s never freed in all",
                    label_count(other_steps).text, windows ? "window" : "step", plural(other_steps),
                    label_bytes(other_bytes).text);
}

/* Where every site is known to be healthy, the table would only show their noise. */
static bool needs_table(const struct summary *summary, const struct book *book)
{
    /* A launcher's windows would only distract from its workers' steps. */
    if (steps_are_windows(&book->process->steps) &&
        (summary->step_count || !summary_has_times(summary)))
        return false;
    array_for_each (site, &book->sites) {
        const struct listed_site *listed = summary_listed(summary, *site);
        enum verdict verdict =
            listed && (*site)->allocations ? listed->judgement.verdict : VERDICT_TRANSIENT;

        if (verdict == VERDICT_LEAK || verdict == VERDICT_LATE_RELEASE ||
            verdict == VERDICT_UNKNOWN)
            return true;
    }
    return false;
}

void view_steps(struct screen *screen, const struct summary *summary)
{
    struct largest books = {.limit = MAX_BOOKS};

    if (!summary_has_times(summary))
        return;
    array_for_each (book, &summary->books) {
        uint64_t weight = 0;

        array_for_each (row, &(*book)->steps.rows)
            weight += weight_of(row);
        if (weight && needs_table(summary, *book))
            largest_offer(&books, *book, weight);
    }
    for (size_t i = 0; i < books.count; i++)
        write_book(screen, summary, books.chosen[i].item, MAX_ROWS / books.count);
    if (books.left_out)
        screen_line(screen, STYLE_DIM,
                    "  ... and %s more table%s of steps that keep no more than these: see --json",
                    label_count(books.left_out).text, plural(books.left_out));
}

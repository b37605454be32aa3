/* Every step of every book, with the sites that differ from the step before. */
#include "output/stack_text.h"
#include "output/terminal_views.h"

#define ROW "  %-13s %12s %12s %12s %12s %12s"
#define MAX_CHANGES 3

static struct label label_signed_bytes(int64_t bytes)
{
    struct label label;

    snprintf(label.text, sizeof(label.text), "%s%.30s",
             bytes > 0   ? "+"
             : bytes < 0 ? "-"
                         : "",
             label_bytes(bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes).text);
    return label;
}

static void write_change(struct screen *screen, const struct summary *summary,
                         const struct site_change *change)
{
    int64_t allocated = (int64_t)(change->now.allocated - change->before.allocated);
    int64_t freed = (int64_t)(change->now.freed - change->before.freed);

    screen_line(screen, STYLE_DIM, "  %-13s %12s %12s  %s", "",
                allocated ? label_signed_bytes(allocated).text : "",
                freed ? label_signed_bytes(freed).text : "",
                headline_of(screen, summary, change->site).text);
}

static void write_row(struct screen *screen, const struct summary *summary,
                      const struct step_table *table, const struct step_row *row)
{
    screen_line(screen, STYLE_PLAIN, ROW, label_steps(row->step, row->last_step).text,
                label_bytes(row->turnover.allocated).text, label_bytes(row->turnover.freed).text,
                label_signed_bytes(turnover_retained(row->turnover)).text,
                label_bytes(row->peak).text, label_duration(row->start).text);
    for (size_t i = 0; i < MIN(row->changed_sites, MAX_CHANGES); i++)
        write_change(screen, summary, &table->changes.items[row->first_change + i]);
    if (row->changed_sites > MAX_CHANGES)
        screen_line(screen, STYLE_DIM, "  %-40s ... and %s more site%s", "",
                    label_count(row->changed_sites - MAX_CHANGES).text,
                    plural(row->changed_sites - MAX_CHANGES));
}

static void write_book(struct screen *screen, const struct summary *summary,
                       const struct book *book)
{
    const struct steps *steps = &book->process->steps;

    write_step_title(screen, summary, "Memory in each", book);
    if (steps->per_row > 1)
        screen_line(screen, STYLE_DIM, "  Up to %s share a row: narrow with --steps to see each.",
                    label_count(steps->per_row).text);
    screen_line(screen, STYLE_DIM, ROW, steps_are_windows(steps) ? "WINDOW" : "STEP", "ALLOCATED",
                "FREED", "RETAINED", "PEAK", "START");
    array_for_each (row, &book->steps.rows)
        write_row(screen, summary, &book->steps, row);
}

void view_step_details(struct screen *screen, const struct summary *summary)
{
    size_t tables = 0, changes = 0;

    array_for_each (book, &summary->books) {
        if (!(*book)->steps.rows.count)
            continue;
        write_book(screen, summary, *book);
        tables++;
        changes += (*book)->steps.changes.count;
    }
    if (changes)
        screen_line(screen, STYLE_DIM,
                    "  Under a row: each site's difference from the row before.");
    if (!tables && summary->books.count)
        screen_section(screen, "No step allocated or freed anything");
}

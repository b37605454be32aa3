/* The ranks side by side. */
#include "analysis/ranks.h"
#include "analysis/site_line.h"
#include "base/units.h"
#include "output/sampling_note.h"
#include "output/sheet.h"
#include "output/terminal_views.h"
#include "output/view_writers.h"

#include <math.h>

#define OVERVIEW_RANKS 8 /* if there are more, half as many are shown */
#define VIEW_RANKS 64
#define ROW "  %-6s %-8s %-7s %10s %10s %11s %14s%s%s%s"

static const struct column columns[] = {
    {"rank", "RANK", COLUMN_ID},
    {"host", "HOST", COLUMN_TEXT},
    {"pid", "PID", COLUMN_ID},
    {"device", "DEVICE", COLUMN_DEVICE},
    {"layer", "LAYER", COLUMN_TEXT},
    {"steps", NULL, COLUMN_COUNT},
    {"first_step", "FROM STEP", COLUMN_COUNT},
    {"lined_up_by", NULL, COLUMN_TEXT},
    {"live_bytes", "LIVE", COLUMN_BYTES},
    {"peak_bytes", "PEAK", COLUMN_BYTES},
    {"peak_above_median_bytes", "VS MEDIAN", COLUMN_BYTE_CHANGE},
    {"leak_bytes_per_step", "LEAK/STEP", COLUMN_BYTES},
    {"leak_bytes_per_hour", NULL, COLUMN_BYTES},
    {"odd", "ODD", COLUMN_TEXT},
    {"site", NULL, COLUMN_SITE},
    {"line", NULL, COLUMN_TEXT},
};

static int64_t above_median(const struct rank *rank)
{
    return (int64_t)(rank->compared_peak - rank->median_peak);
}

static const char *oddity(const struct rank *rank)
{
    if (rank->has_odd_leak)
        return "leak";
    return rank->has_odd_peak ? "peak" : NULL;
}

static void write_row(struct sheet *sheet, const struct summary *summary, const struct rank *rank)
{
    const struct book *book = rank->book;
    struct place_text line =
        rank->site ? site_line(summary, rank->site->site) : (struct place_text){""};
    struct cell cells[COUNT_OF(columns)] = {
        CELL((uint64_t)book->process->rank),
        CELL_TEXT(rank->host),
        CELL(book->process->pid),
        CELL_SIGNED(book->device),
        CELL_TEXT(layer_name(book->layer)),
        CELL(steps_count(&book->process->steps)),
        CELL_IF(rank->first_step, rank->first_step),
        CELL_TEXT(lineup_basis_name(rank->lineup.basis)),
        CELL(book->live_bytes),
        CELL(book->peak_bytes),
        CELL_IF(!rank->is_left_out, (uint64_t)above_median(rank)),
        CELL_IF(rank->is_judged && rank->has_growth_per_step, round_to_count(rank->bytes_per_step)),
        CELL_IF(rank->is_judged && rank->has_growth_per_hour, round_to_count(rank->bytes_per_hour)),
        CELL_TEXT(oddity(rank)),
        CELL_IF(rank->site, rank->site->id),
        CELL_TEXT(rank->site ? line.text : NULL),
    };

    sheet_row(sheet, cells);
}

static void note_common_steps(struct sheet *sheet, const rank_list *ranks)
{
    const struct rank *last = NULL;

    array_for_each (rank, ranks) {
        if (!rank->compared_to || (last && last->book->layer == rank->book->layer))
            continue;
        last = rank;
        sheet_note(sheet,
                   "The ranks saw different steps. In layer %s, VS MEDIAN is of their %s in steps "
                   "%s to %s.",
                   layer_name(rank->book->layer), rank->compared_as_rise ? "rise" : "peak",
                   label_count(rank->compared_from).text, label_count(rank->compared_to).text);
    }
}

int ranks_view(const struct view_request *request)
{
    const struct summary *summary = request->summary;
    struct sheet sheet;
    rank_list ranks;

    if (ranks_of(summary, &ranks)) {
        array_free(&ranks);
        return -1;
    }
    sheet_begin(&sheet, request, "ranks");
    note_estimates(&sheet, request->summary->sample_bytes);
    if (!ranks.count)
        sheet_note(&sheet, "No process with a rank allocated anything. A rank is read from the "
                           "environment that launchers such as torchrun set.");
    array_for_each (rank, &ranks)
        if (rank->site)
            sheet_note(&sheet, "Rank %d is unlike the others in layer %s, most of all at %s.",
                       rank->book->process->rank, layer_name(rank->book->layer),
                       site_line(summary, rank->site->site).text);
    note_common_steps(&sheet, &ranks);
    sheet_table(&sheet, "ranks", "Ranks", columns, COUNT_OF(columns));
    sheet_limit_rows(&sheet, VIEW_RANKS);
    /* The odd ones first, since text shows only so many. */
    for (int odd = 1; odd >= 0; odd--)
        array_for_each (rank, &ranks)
            if (rank_is_odd(rank) == odd)
                write_row(&sheet, summary, rank);
    array_free(&ranks);
    return sheet_end(&sheet);
}

static void write_brief_row(struct screen *screen, const struct rank *rank)
{
    const struct book *book = rank->book;
    double rate = rank->has_growth_per_step ? rank->bytes_per_step : rank->bytes_per_hour;
    char number[16], pid[16], leak[64] = "-";

    snprintf(number, sizeof(number), "%d", book->process->rank);
    snprintf(pid, sizeof(pid), "%u", book->process->pid);
    if (rate > 0)
        snprintf(leak, sizeof(leak), "%s/%s", label_bytes(round_to_count(rate)).text,
                 rank->has_growth_per_step ? "step" : "h");
    screen_line(screen, rank_is_odd(rank) ? STYLE_WARNING : STYLE_PLAIN, ROW, number, pid,
                label_device(book->device).text, label_bytes(book->live_bytes).text,
                label_bytes(book->peak_bytes).text,
                rank->is_left_out ? "-" : label_byte_change(above_median(rank)).text, leak,
                rank_is_odd(rank) ? "  odd" : "", book->process->host ? "  " : "",
                book->process->host ?: "");
}

/* An odd rank's, else a device's before the host's, and a pool's before the segments under it. */
static int interest(const struct rank *rank)
{
    return 4 * rank_is_odd(rank) + 2 * (rank->book->device != DEVICE_HOST) +
           (rank->book->layer == LAYER_PTA || rank->book->layer == LAYER_MINDSPORE);
}

static void write_brief_table(struct screen *screen, const rank_list *ranks,
                              const struct rank *chosen)
{
    const struct book *like = chosen->book;
    size_t count = 0, shown = chosen->peers > OVERVIEW_RANKS ? OVERVIEW_RANKS / 2 : OVERVIEW_RANKS;
    char title[64];

    snprintf(title, sizeof(title), "Ranks (%s)", layer_name(like->layer));
    screen_section(screen, title);
    screen_line(screen, STYLE_DIM, ROW, "RANK", "PID", "DEVICE", "LIVE", "PEAK", "VS MEDIAN",
                "LEAK", "", "", "");
    for (int odd = 1; odd >= 0; odd--)
        array_for_each (rank, ranks)
            if (rank->book->layer == like->layer &&
                (rank->book->device == DEVICE_HOST) == (like->device == DEVICE_HOST) &&
                rank_is_odd(rank) == odd && count++ < shown)
                write_brief_row(screen, rank);
    if (chosen->compared_to)
        screen_line(screen, STYLE_DIM, "  VS MEDIAN is over the %s steps that the ranks share.",
                    label_count(chosen->compared_to - chosen->compared_from + 1).text);
    if (count > shown)
        screen_line(screen, STYLE_DIM, "  ... and %s more: see --view ranks",
                    label_count(count - shown).text);
}

void view_ranks(struct screen *screen, const struct summary *summary)
{
    const struct rank *chosen = NULL;
    rank_list ranks;

    screen->failed |= ranks_of(summary, &ranks) != 0;
    array_for_each (rank, &ranks)
        if (rank->peers > 1 && (!chosen || interest(rank) > interest(chosen)))
            chosen = rank;
    if (chosen)
        write_brief_table(screen, &ranks, chosen);
    array_free(&ranks);
}

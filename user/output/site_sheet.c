#include "output/site_sheet.h"

#include "analysis/moment.h"
#include "output/sampling_note.h"
#include "output/stack_text.h"

#define DEFAULT_ROWS 10

struct named_site {
    uint64_t id;
    char *line;
};

void site_sheet_begin(struct site_sheet *page, const struct view_request *request,
                      const char *view_name)
{
    page->summary = request->summary;
    page->lines = MAP_OF(struct named_site);
    sheet_begin(&page->sheet, request, view_name);
    note_sampled_blocks(&page->sheet);
}

int site_sheet_end(struct site_sheet *page)
{
    struct named_site *named;

    map_for_each (named, &page->lines)
        free(named->line);
    map_clear(&page->lines);
    return sheet_end(&page->sheet);
}

static struct named_site name_site(struct site_sheet *page, const struct site *site)
{
    struct screen *screen = &page->sheet.screen;
    struct named_site *named = map_ensure(&page->lines, (uintptr_t)site);

    if (named && !named->line)
        *named = (struct named_site){summary_site_id(page->summary, site),
                                     strdup(headline_of(screen, page->summary, site).text)};
    screen->failed |= !named || !named->line;
    return named ? *named : (struct named_site){0};
}

struct cell site_id_cell(struct site_sheet *page, const struct site *site)
{
    return CELL_IF(site, name_site(page, site).id);
}

struct cell site_line_cell(struct site_sheet *page, const struct site *site)
{
    return CELL_TEXT(site ? name_site(page, site).line : NULL);
}

struct cell time_cell(const struct site_sheet *page, uint64_t time)
{
    return CELL_IF(summary_has_times(page->summary), time);
}

struct title book_title(const char *subject, const struct book *book)
{
    struct title title;

    snprintf(title.text, sizeof(title.text), "%s (pid %s, %s, %s)", subject,
             label_pid(book->process).text, label_device(book->device).text,
             layer_name(book->layer));
    return title;
}

void write_site_shares(struct site_sheet *page, const char *key, const char *title,
                       const struct site_shares *shares)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"blocks", "BLOCKS", COLUMN_COUNT},
        {"bytes", "BYTES", COLUMN_BYTES},
        SITE_COLUMNS,
        {"estimated_bytes", "ESTIMATE", COLUMN_BYTES},
    };

    sheet_table(&page->sheet, key, title, columns,
                COUNT_OF(columns) - !page->summary->sample_bytes);
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    array_for_each (share, &shares->sites)
        sheet_row(&page->sheet,
                  (struct cell[]){BOOK_CELLS(share->site->book), CELL(share->blocks),
                                  CELL(share->bytes), SITE_CELLS(page, share->site),
                                  CELL_IF(!share->site->unsampled, share->estimated_bytes)});
}

void begin_blocks(struct site_sheet *page, const char *key, const char *title)
{
    static const struct column columns[] = {
        {"pid", "PID", COLUMN_PROCESS},
        {"device", NULL, COLUMN_DEVICE},
        {"layer", "LAYER", COLUMN_TEXT},
        {"block", NULL, COLUMN_ID},
        {"address", "ADDRESS", COLUMN_ADDRESS},
        {"size", "SIZE", COLUMN_BYTES},
        {"time_ns", "TIME", COLUMN_TIME},
        {"step", "STEP", COLUMN_ID},
        SITE_COLUMNS,
    };

    sheet_table(&page->sheet, key, title, columns, COUNT_OF(columns));
}

void write_block(struct site_sheet *page, const struct noted_block *block)
{
    sheet_row(&page->sheet,
              (struct cell[]){BOOK_CELLS(block->site->book), CELL(block->id), CELL(block->address),
                              CELL(block->size), time_cell(page, block->time),
                              STEP_CELL(block->step), SITE_CELLS(page, block->site)});
}

void note_unlisted_blocks(struct site_sheet *page, const struct block_list *list)
{
    if (list->shares.blocks > list->blocks.count)
        sheet_note(&page->sheet,
                   "Only %s of the %s blocks are listed; the sites count them all. Narrow with "
                   "--steps to see the others.",
                   label_count(list->blocks.count).text, label_count(list->shares.blocks).text);
}

bool note_lack_of_steps(struct site_sheet *page)
{
    if (!page->summary->step_count)
        sheet_note(&page->sheet, "The capture has no steps, so nothing was checked. Say what a "
                                 "step is with --step-on.");
    return !page->summary->step_count;
}

/* Pool blocks that outlive their step, by msLeaks's rule. */
#include "analysis/step_leaks.h"
#include "output/site_sheet.h"
#include "output/view_writers.h"

#define DEFAULT_ROWS 20
#define FEWEST_STEPS 3

static void write_scope(struct site_sheet *page, const struct step_leaks *leaks)
{
    const struct site_shares *all = &leaks->list.shares;
    bool has_pool = false;

    array_for_each (book, &page->summary->books)
        has_pool |= layer_has_step_checks((*book)->layer);
    if (!has_pool)
        sheet_note(&page->sheet, "The rule covers the layers pta, atb, mindspore and torch_cpu, "
                                 "and the capture has none of them.");
    else if (note_lack_of_steps(page))
        return;
    else if (page->summary->step_count < FEWEST_STEPS)
        sheet_note(&page->sheet, "The rule needs three steps, and the capture has %u.",
                   page->summary->step_count);
    else if (!all->blocks)
        sheet_note(&page->sheet,
                   "No pool block from step 2 on was live at the end of a later "
                   "step, in %s steps.",
                   label_count(page->summary->step_count).text);
    else
        sheet_note(&page->sheet,
                   "%s in %s pool block%s from step 2 on was live at the end of a later step. %s "
                   "of that, in %s block%s, was freed afterwards.",
                   label_bytes(all->bytes).text, label_count(all->blocks).text, plural(all->blocks),
                   label_bytes(leaks->freed_bytes).text, label_count(leaks->freed_blocks).text,
                   plural(leaks->freed_blocks));
}

static void write_blocks(struct site_sheet *page, const struct block_list *list)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"step", "STEP", COLUMN_ID},
        {"kernel", "KERNEL", COLUMN_ID},
        {"block", NULL, COLUMN_ID},
        {"address", "ADDRESS", COLUMN_ADDRESS},
        {"size", "SIZE", COLUMN_BYTES},
        SITE_COLUMNS,
    };

    sheet_table(&page->sheet, "blocks", "Blocks", columns, COUNT_OF(columns));
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    array_for_each (block, &list->blocks) {
        const struct book *book = block->site->book;

        sheet_row(&page->sheet, (struct cell[]){BOOK_CELLS(book), CELL(block->step),
                                                CELL_IF(book->process->launches, block->detail),
                                                CELL(block->id), CELL(block->address),
                                                CELL(block->size), SITE_CELLS(page, block->site)});
    }
    note_unlisted_blocks(page, list);
}

int step_leaks_view(const struct view_request *request)
{
    struct step_leaks leaks;
    struct site_sheet page;
    int result = step_leaks_find(&leaks, request->summary);

    if (!result) {
        site_sheet_begin(&page, request, "step-leaks");
        write_scope(&page, &leaks);
        write_site_shares(&page, "sites", "Sites", &leaks.list.shares);
        write_blocks(&page, &leaks.list);
        result = site_sheet_end(&page);
    }
    step_leaks_free(&leaks);
    return result;
}

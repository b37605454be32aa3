/* The steps in which a pool swung most and least, by msLeaks's rule. */
#include "analysis/fluctuation.h"
#include "output/site_sheet.h"
#include "output/view_writers.h"

static const struct column columns[] = {
    BOOK_COLUMNS,
    {"gap", "GAP", COLUMN_TEXT},
    {"step", "STEP", COLUMN_ID},
    {"ratio", "LEAST/MOST", COLUMN_SHARE},
    {"least_bytes", "LEAST", COLUMN_BYTES},
    {"most_bytes", "MOST", COLUMN_BYTES},
};

static void write_swing(struct sheet *sheet, const struct book *book, const char *name,
                        struct swing swing)
{
    sheet_row(sheet,
              (struct cell[]){BOOK_CELLS(book), CELL_TEXT(name), CELL(swing.step),
                              CELL_SHARE(swing_ratio(swing)), CELL(swing.least), CELL(swing.most)});
}

static int write_view(const struct view_request *request, const fluctuation_list *list)
{
    struct site_sheet page;
    bool lacks_older = false;

    site_sheet_begin(&page, request, "fluctuation");
    if (!note_lack_of_steps(&page) && !list->count)
        sheet_note(&page.sheet, "No pool (pta, atb, mindspore or torch_cpu) was used in a whole "
                                "step from step 2 on.");
    sheet_table(&page.sheet, "gaps", "Allocated bytes within a step", columns, COUNT_OF(columns));
    array_for_each (pool, list) {
        write_swing(&page.sheet, pool->book, "MinGap", pool->min_gap);
        write_swing(&page.sheet, pool->book, "MaxGap", pool->max_gap);
        lacks_older |= pool->book->process->attached_late && !pool->book->pool.has_totals;
    }
    if (lacks_older)
        sheet_note(&page.sheet, "Blocks from before the attach are missing where a pool gives no "
                                "totals, which makes its ratios too small.");
    return site_sheet_end(&page);
}

int fluctuation_view(const struct view_request *request)
{
    fluctuation_list list;
    int result = fluctuation_measure(&list, request->summary) ?: write_view(request, &list);

    array_free(&list);
    return result;
}

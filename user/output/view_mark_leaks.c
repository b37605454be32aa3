/* HAL blocks from between two marks that are live at a third, by msLeaks's rule. */
#include "analysis/mark_leaks.h"
#include "base/error.h"
#include "output/site_sheet.h"
#include "output/view_writers.h"

#include <inttypes.h>

#define DEFAULT_ROWS 20

static int check_marks(const struct mark_leaks *leaks, const struct holder_options *options)
{
    uint64_t most = 0;

    array_for_each (marked, &leaks->processes) {
        if (marked->checked)
            return 0;
        most = MAX(most, marked->marks);
    }
    if (!most)
        return fail("no process made an mstx mark called '%s'; --mark takes a mark's whole "
                    "message, and not a range's",
                    options->mark);
    return fail("the rule needs three marks called '%s' from --mark-index %" PRIu64
                " on, and no process made more than %s in all",
                options->mark, options->mark_index, label_count(most).text);
}

static void write_processes(struct site_sheet *page, const struct mark_leaks *leaks)
{
    static const struct column columns[] = {
        {"pid", "PID", COLUMN_PROCESS},         {"marks", "MARKS", COLUMN_COUNT},
        {"from_ns", "FROM", COLUMN_TIME},       {"to_ns", "TO", COLUMN_TIME},
        {"checked_ns", "LIVE AT", COLUMN_TIME}, {"blocks", "BLOCKS", COLUMN_COUNT},
        {"bytes", "BYTES", COLUMN_BYTES},
    };
    uint64_t skipped = 0;

    sheet_table(&page->sheet, "processes", "HAL blocks from between two marks, live at the third",
                columns, COUNT_OF(columns));
    array_for_each (marked, &leaks->processes) {
        bool checked = marked->checked;

        skipped += !checked;
        sheet_row(&page->sheet, (struct cell[]){CELL_PROCESS(marked->process), CELL(marked->marks),
                                                CELL_IF(checked, marked->times[0]),
                                                CELL_IF(checked, marked->times[1]),
                                                CELL_IF(checked, marked->times[2]),
                                                CELL_IF(checked, marked->blocks),
                                                CELL_IF(checked, marked->bytes)});
    }
    if (skipped)
        sheet_note(&page->sheet, "Not checked, for too few marks: %s of the processes.",
                   label_count(skipped).text);
}

static int write_view(const struct view_request *request, const struct mark_leaks *leaks)
{
    struct site_sheet page;

    site_sheet_begin(&page, request, "mark-leaks");
    write_processes(&page, leaks);
    write_site_shares(&page, "sites", "Sites", &leaks->list.shares);
    begin_blocks(&page, "blocks", "Blocks");
    sheet_limit_rows(&page.sheet, DEFAULT_ROWS);
    array_for_each (block, &leaks->list.blocks)
        write_block(&page, block);
    note_unlisted_blocks(&page, &leaks->list);
    return site_sheet_end(&page);
}

int mark_leaks_view(const struct view_request *request)
{
    const struct holder_options *options = &request->options->holders;
    struct mark_leaks leaks;

    int result = mark_leaks_find(&leaks, request->summary, options->mark, options->mark_index)
                     ?: check_marks(&leaks, options) ?: write_view(request, &leaks);
    mark_leaks_free(&leaks);
    return result;
}

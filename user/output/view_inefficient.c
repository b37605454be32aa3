/* Blocks that were allocated early, freed late or left idle, by msLeaks's rules. */
#include "analysis/inefficient.h"
#include "output/site_sheet.h"
#include "output/view_writers.h"

#define DEFAULT_ROWS 10

static void write_scope(struct sheet *sheet, const struct inefficient_blocks *found)
{
    if (!found->accesses && found->other_accesses) {
        sheet_note(sheet,
                   "Nothing was checked: the rules cover blocks of pta, atb and torch_cpu, and all "
                   "%s accesses are to other layers.",
                   label_count(found->other_accesses).text);
        return;
    }
    if (!found->accesses) {
        sheet_note(sheet, "Nothing was checked: no access to a block of pta, atb or torch_cpu is "
                          "known. Record with --accesses, or read a dump that msLeaks made with "
                          "--events=access.");
        return;
    }
    sheet_note(sheet, "Judged by %s access%s: %s block%s could have lived for less time.",
               label_count(found->accesses).text, found->accesses == 1 ? "" : "es",
               label_count(found->list.shares.blocks).text, plural(found->list.shares.blocks));
    if (found->inferred_accesses)
        sheet_note(sheet,
                   "%s of them were inferred from the arguments of launches, which can "
                   "lag behind the allocations and miss a use.",
                   label_count(found->inferred_accesses).text);
}

static void write_blocks(struct site_sheet *page, const struct block_list *list)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"block", NULL, COLUMN_ID},
        {"address", "ADDRESS", COLUMN_ADDRESS},
        {"size", "SIZE", COLUMN_BYTES},
        {"step", "STEP", COLUMN_ID},
        {"inefficient_type", "TYPE", COLUMN_TEXT},
        SITE_COLUMNS,
    };

    sheet_table(&page->sheet, "blocks", "Blocks", columns, COUNT_OF(columns));
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    array_for_each (block, &list->blocks) {
        char labels[64] = "", *end = labels;

        for (enum inefficiency kind = 0; kind < INEFFICIENCY_COUNT; kind++)
            if (block->detail >> kind & 1)
                end = stpcpy(stpcpy(end, *labels ? "," : ""), inefficiency_name(kind));
        sheet_row(&page->sheet,
                  (struct cell[]){BOOK_CELLS(block->site->book), CELL(block->id),
                                  CELL(block->address), CELL(block->size), STEP_CELL(block->step),
                                  CELL_TEXT(labels), SITE_CELLS(page, block->site)});
    }
    note_unlisted_blocks(page, list);
}

static int write_view(const struct view_request *request, const struct inefficient_blocks *found)
{
    static const char *const titles[INEFFICIENCY_COUNT] = {
        [EARLY_ALLOCATION] = "Allocated early: another block was freed before their first use",
        [LATE_DEALLOCATION] = "Freed late: another block was allocated after their last use",
        [TEMPORARY_IDLENESS] = "Left idle between two uses",
    };
    struct site_sheet page;

    site_sheet_begin(&page, request, "inefficient");
    write_scope(&page.sheet, found);
    /* Empty tables would read as a clean result. */
    if (found->accesses) {
        for (enum inefficiency kind = 0; kind < INEFFICIENCY_COUNT; kind++)
            write_site_shares(&page, inefficiency_name(kind), titles[kind], &found->by_kind[kind]);
        write_blocks(&page, &found->list);
    }
    return site_sheet_end(&page);
}

int inefficient_view(const struct view_request *request)
{
    uint64_t threshold = request->options->holders.idle_threshold ?: DEFAULT_IDLE_THRESHOLD;
    struct inefficient_blocks found;
    int result =
        inefficient_find(&found, request->summary, threshold) ?: write_view(request, &found);

    inefficient_free(&found);
    return result;
}

/* Each book's memory by owner, at its peak and at the end, or at the instant of --at. */
#include "analysis/moment.h"
#include "output/holding_tables.h"
#include "output/view_writers.h"

#define MAX_MOMENTS 2

struct census {
    struct moment moment;
    holding_list holdings;
};

static const struct column columns[] = {
    BOOK_COLUMNS,
    {"at", "AT", COLUMN_TEXT},
    {"time_ns", "TIME", COLUMN_TIME},
    {"step", "STEP", COLUMN_ID},
    {"bytes", "BYTES", COLUMN_BYTES},
    {"share", "SHARE", COLUMN_SHARE},
    {"blocks", "BLOCKS", COLUMN_COUNT},
    {"owner", "OWNER", COLUMN_TEXT},
};

static void write_owner(struct site_sheet *page, struct moment moment,
                        const struct holding *holding, struct owner_share owner)
{
    sheet_row(&page->sheet,
              (struct cell[]){BOOK_CELLS(holding->book), CELL_TEXT(moment_name(moment)),
                              time_cell(page, holding->time), STEP_CELL(holding->step),
                              CELL(owner.bytes),
                              SHARE_CELL(owner.bytes, holding->shares.bytes + holding->older_bytes),
                              CELL_IF(owner.blocks, owner.blocks), CELL_TEXT(owner.name)});
}

static void write_book(struct site_sheet *page, const struct census *census,
                       const struct book *book)
{
    array_for_each (holding, &census->holdings) {
        if (holding->book != book)
            continue;
        if (holding->older_bytes)
            write_owner(page, census->moment, holding,
                        (struct owner_share){OLDER_BLOCKS, .bytes = holding->older_bytes});
        array_for_each (owner, &holding->owners)
            write_owner(page, census->moment, holding, *owner);
    }
}

static int write_view(const struct view_request *request, const struct census *censuses,
                      size_t count)
{
    struct site_sheet page;
    bool lacks_older = false;

    site_sheet_begin(&page, request, "owners");
    sheet_table(&page.sheet, "owners", "Memory by owner", columns, COUNT_OF(columns));
    array_for_each (book, &request->summary->books) {
        lacks_older |= (*book)->process->attached_late;
        for (size_t i = 0; i < count; i++)
            write_book(&page, &censuses[i], *book);
    }
    if (lacks_older)
        sheet_note(&page.sheet, "Blocks from before the attach have no owner, and weights and "
                                "optimizer state are usually among them; record from the job's "
                                "start to see those.");
    if (request->summary->totals.lost_stacks)
        sheet_note(&page.sheet, "Tensors whose stacks were lost count as other.");
    return site_sheet_end(&page);
}

int owners_view(const struct view_request *request)
{
    struct census censuses[MAX_MOMENTS] = {{{MOMENT_PEAK}}, {{MOMENT_END}}};
    struct moment at = request->options->holders.at;
    size_t count = at.kind ? 1 : MAX_MOMENTS;
    int result = 0;

    if (at.kind)
        censuses->moment = at;
    for (size_t i = 0; i < count && !result; i++)
        result = holders_at(&censuses[i].holdings, request->summary, censuses[i].moment);
    if (!result)
        result = write_view(request, censuses, count);
    for (size_t i = 0; i < count; i++)
        holdings_free(&censuses[i].holdings);
    return result;
}

#include "output/holding_tables.h"

#define DEFAULT_ROWS 10

static const struct column site_columns[] = {
    UNTITLED_BOOK_COLUMNS,
    {"bytes", "BYTES", COLUMN_BYTES},
    {"share", "SHARE", COLUMN_SHARE},
    {"blocks", "BLOCKS", COLUMN_COUNT},
    SITE_COLUMNS,
};

static const struct column owner_columns[] = {
    UNTITLED_BOOK_COLUMNS,
    {"bytes", "BYTES", COLUMN_BYTES},
    {"share", "SHARE", COLUMN_SHARE},
    {"blocks", "BLOCKS", COLUMN_COUNT},
    {"owner", "OWNER", COLUMN_TEXT},
};

static void write_books(struct site_sheet *page, const holding_list *holdings, const char *title)
{
    static const struct column columns[] = {
        BOOK_COLUMNS,
        {"time_ns", "TIME", COLUMN_TIME},
        {"step", "STEP", COLUMN_ID},
        {"live_blocks", "BLOCKS", COLUMN_COUNT},
        {"live_bytes", "LIVE", COLUMN_BYTES},
        {"bytes_before_attach", "BEFORE ATTACH", COLUMN_BYTES},
        {"reserved_bytes", "RESERVED", COLUMN_BYTES},
    };
    bool lacks_older = false;

    sheet_table(&page->sheet, "books", title, columns, COUNT_OF(columns));
    array_for_each (holding, holdings) {
        lacks_older |= !holding->knows_older_bytes;
        sheet_row(
            &page->sheet,
            (struct cell[]){BOOK_CELLS(holding->book), time_cell(page, holding->time),
                            STEP_CELL(holding->step), CELL(holding->shares.blocks),
                            CELL(holding->shares.bytes),
                            CELL_IF(holding->knows_older_bytes, holding->older_bytes),
                            CELL_IF(holding->pool.has_reserved, holding->pool.reserved_bytes)});
    }
    if (lacks_older)
        sheet_note(&page->sheet, "Only some pools tell what they held before the attach. Record "
                                 "from the job's start to see all blocks.");
}

static void write_sites(struct site_sheet *page, const struct holding *holding)
{
    uint64_t older = holding->older_bytes, all = holding->shares.bytes + older;

    if (older)
        sheet_row(&page->sheet, (struct cell[]){BOOK_CELLS(holding->book),
                                                CELL(older),
                                                SHARE_CELL(older, all),
                                                {0},
                                                {0},
                                                CELL_TEXT(OLDER_BLOCKS)});
    array_for_each (share, &holding->shares.sites)
        sheet_row(&page->sheet, (struct cell[]){BOOK_CELLS(holding->book), CELL(share->bytes),
                                                SHARE_CELL(share->bytes, all), CELL(share->blocks),
                                                SITE_CELLS(page, share->site)});
}

static void write_owners(struct site_sheet *page, const struct holding *holding)
{
    uint64_t older = holding->older_bytes, all = holding->shares.bytes + older;

    if (older)
        sheet_row(&page->sheet, (struct cell[]){BOOK_CELLS(holding->book),
                                                CELL(older),
                                                SHARE_CELL(older, all),
                                                {0},
                                                CELL_TEXT(OLDER_BLOCKS)});
    array_for_each (owner, &holding->owners)
        sheet_row(&page->sheet, (struct cell[]){BOOK_CELLS(holding->book), CELL(owner->bytes),
                                                SHARE_CELL(owner->bytes, all), CELL(owner->blocks),
                                                CELL_TEXT(owner->name)});
}

static void write_text_of_book(struct site_sheet *page, const struct holding *holding)
{
    sheet_table(&page->sheet, "sites", book_title("Sites", holding->book).text, site_columns,
                COUNT_OF(site_columns));
    sheet_limit_rows(&page->sheet, DEFAULT_ROWS);
    write_sites(page, holding);
    sheet_table(&page->sheet, "owners", book_title("Owners", holding->book).text, owner_columns,
                COUNT_OF(owner_columns));
    write_owners(page, holding);
}

void write_holdings(struct site_sheet *page, const holding_list *holdings, const char *title)
{
    write_books(page, holdings, title);
    if (site_sheet_is_text(page)) {
        array_for_each (holding, holdings)
            if (holding->shares.blocks || holding->older_bytes)
                write_text_of_book(page, holding);
        return;
    }
    sheet_table(&page->sheet, "sites", "", site_columns, COUNT_OF(site_columns));
    array_for_each (holding, holdings)
        write_sites(page, holding);
    sheet_table(&page->sheet, "owners", "", owner_columns, COUNT_OF(owner_columns));
    array_for_each (holding, holdings)
        write_owners(page, holding);
}

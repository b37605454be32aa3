/* A sheet whose rows are about books, sites and blocks. */
#pragma once

#include "analysis/block_list.h"
#include "output/sheet.h"

struct site_sheet {
    struct sheet sheet;
    const struct summary *summary;
    struct map lines; /* by site, since many rows can share one */
};

// clang-format off
#define BOOK_COLUMNS \
    {"pid", "PID", COLUMN_PROCESS}, {"device", "DEVICE", COLUMN_DEVICE}, {"layer", "LAYER", COLUMN_TEXT}
/* For a table that text shows under its book's name. */
#define UNTITLED_BOOK_COLUMNS \
    {"pid", NULL, COLUMN_PROCESS}, {"device", NULL, COLUMN_DEVICE}, {"layer", NULL, COLUMN_TEXT}
#define SITE_COLUMNS {"site", NULL, COLUMN_SITE}, {"line", "SITE", COLUMN_TEXT}
// clang-format on

#define BOOK_CELLS(book)                                                                           \
    CELL_PROCESS((book)->process), CELL_SIGNED((book)->device), CELL_TEXT(layer_name((book)->layer))
#define SITE_CELLS(page, site) site_id_cell(page, site), site_line_cell(page, site)
#define STEP_CELL(step) CELL_IF(step, step)
#define SHARE_CELL(part, whole)                                                                    \
    ((whole) ? CELL_SHARE((double)(part) / (double)(whole)) : (struct cell){0})

void site_sheet_begin(struct site_sheet *page, const struct view_request *request,
                      const char *view_name);
int site_sheet_end(struct site_sheet *page);

static inline bool site_sheet_is_text(const struct site_sheet *page)
{
    return page->sheet.request->notation == AS_TEXT;
}

struct cell site_id_cell(struct site_sheet *page, const struct site *site);
struct cell site_line_cell(struct site_sheet *page, const struct site *site);
/* Unknown for an imported file without times. */
struct cell time_cell(const struct site_sheet *page, uint64_t time);

struct title {
    char text[384];
};

/* Such as "Sites (pid 41, npu0, pta)". */
struct title book_title(const char *subject, const struct book *book);

/* A table of sites, with their blocks and bytes. */
void write_site_shares(struct site_sheet *page, const char *key, const char *title,
                       const struct site_shares *shares);
/* A table of blocks. The rows come one by one. */
void begin_blocks(struct site_sheet *page, const char *key, const char *title);
void write_block(struct site_sheet *page, const struct noted_block *block);
/* Says so if the list is longer than what it kept. */
void note_unlisted_blocks(struct site_sheet *page, const struct block_list *list);
/* Says so, and gives true, if no process has steps. */
bool note_lack_of_steps(struct site_sheet *page);

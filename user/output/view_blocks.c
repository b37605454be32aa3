/* Single blocks: those that were not freed, and those among them that nothing points to. */
#include "analysis/libraries.h"
#include "base/error.h"
#include "output/heap_note.h"
#include "output/view_writers.h"

#define DEFAULT_ROWS 50

static const struct column columns[] = {
    {"block", "BLOCK", COLUMN_ID},
    {"time_ns", "TIME", COLUMN_TIME},
    {"pid", "PID", COLUMN_PROCESS},
    {"tid", "TID", COLUMN_ID},
    {"layer", "LAYER"},
    {"device", NULL, COLUMN_DEVICE},
    {"address", "ADDRESS", COLUMN_ADDRESS},
    {"size", "SIZE", COLUMN_BYTES},
    {"leak", "LEAK"},
    {"function", "FUNCTION"},
    {"library", "LIBRARY"},
    {"site", NULL, COLUMN_SITE},
};

static const char *const leak_names[] = {
    [REACH_UNSCANNED] = NULL,
    [REACH_REACHABLE] = "no",
    [REACH_LOST] = "yes",
    [REACH_INDIRECTLY_LOST] = "indirect",
};

struct block_table {
    struct sheet sheet;
    struct callers callers;
    struct map site_ids; /* by the site's address: each is a hash of a whole stack */
    bool only_lost;
};

static int write_block(void *context, const struct block *block, uint64_t address, uint64_t time)
{
    struct block_table *table = context;
    const struct summary *summary = table->callers.summary;
    const struct book *book = block->site->book;

    (void)time;
    if (table->only_lost && block->reachability < REACH_LOST)
        return 0;
    const char *library = callers_library(&table->callers, block->site);
    uint64_t *site_id = map_ensure(&table->site_ids, (uintptr_t)block->site);
    if (!library || !site_id)
        return -1;
    *site_id = *site_id ?: summary_site_id(summary, block->site);
    sheet_row(&table->sheet,
              (struct cell[]){CELL(block->id), CELL(block->time), CELL_PROCESS(book->process),
                              CELL_IF(block->tid, block->tid), CELL_TEXT(layer_name(book->layer)),
                              CELL_SIGNED(book->device), CELL(address), CELL(block->size),
                              CELL_TEXT(leak_names[block->reachability]),
                              CELL_TEXT(called_function(&summary->dictionary, block)),
                              CELL_TEXT(library), CELL(*site_id)});
    return 0;
}

static void note_scans(struct sheet *sheet, const struct summary *summary)
{
    array_for_each (process, &summary->processes)
        if (!(*process)->scan.done && process_find_book(*process, LAYER_HEAP, DEVICE_HOST))
            sheet_note(sheet, "Process %s was not scanned, so none of its blocks is listed.",
                       label_pid(*process).text);
}

static int write_blocks(const struct view_request *request, const char *name, const char *title,
                        bool only_lost)
{
    struct block_table table = {.callers = CALLERS_OF(request->summary),
                                .site_ids = MAP_OF(uint64_t),
                                .only_lost = only_lost};
    struct observer observer = {.block_left = write_block, .context = &table};

    sheet_begin(&table.sheet, request, name);
    sheet_table(&table.sheet, "blocks", title, columns, COUNT_OF(columns));
    sheet_limit_rows(&table.sheet, DEFAULT_ROWS);
    int status = summary_replay(request->summary, &observer, NULL);
    if (only_lost)
        note_scans(&table.sheet, request->summary);
    note_heap_scope(&table.sheet);
    callers_free(&table.callers);
    map_clear(&table.site_ids);
    return sheet_end(&table.sheet) ?: status;
}

int persistent_view(const struct view_request *request)
{
    return write_blocks(request, "persistent", "Blocks that were not freed, oldest first", false);
}

int leaks_view(const struct view_request *request)
{
    array_for_each (process, &request->summary->processes)
        if ((*process)->scan.done)
            return write_blocks(request, "leaks", "Blocks that nothing points to, oldest first",
                                true);
    return fail("%s has no scan for pointers; record with --reachability and let the recording "
                "end, or use --view persistent",
                request->summary->path);
}

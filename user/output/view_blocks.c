/* Single blocks: those that were not freed, and those among them that nothing points to. */
#include "analysis/libraries.h"
#include "base/error.h"
#include "output/heap_note.h"
#include "output/sampling_note.h"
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
    {"dump_id", NULL, COLUMN_ID},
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
    struct map dump_ids; /* by the id of a live block */
    bool only_lost;
};

static int follow_dump_ids(void *context, const struct event *event)
{
    struct block_table *table = context;
    const struct record *record = event->record;
    const struct block *gone = record->kind == RECORD_FREE ? event->block : event->replaced;

    if (gone && gone->form != FORM_MAPPED)
        map_remove(&table->dump_ids, gone->id);
    if (record->kind != RECORD_ALLOC || !event->block || !record->memory.dump_id)
        return 0;
    uint64_t *id = map_ensure(&table->dump_ids, event->block->id);
    if (!id)
        return -1;
    *id = record->memory.dump_id - 1;
    return 0;
}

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
    const uint64_t *dump_id = map_find(&table->dump_ids, block->id);
    sheet_row(&table->sheet,
              (struct cell[]){CELL(block->id), CELL(block->time), CELL_PROCESS(book->process),
                              CELL_IF(block->tid, block->tid), CELL_TEXT(layer_name(book->layer)),
                              CELL_SIGNED(book->device), CELL(address), CELL(block->size),
                              CELL_TEXT(leak_names[block->reachability]),
                              CELL_TEXT(called_function(&summary->dictionary, block)),
                              CELL_TEXT(library), CELL(*site_id), CELL_IF(dump_id, *dump_id)});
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
                                .dump_ids = MAP_OF(uint64_t),
                                .only_lost = only_lost};
    struct observer observer = {
        .event = follow_dump_ids, .block_left = write_block, .context = &table};

    sheet_begin(&table.sheet, request, name);
    note_sampled_blocks(&table.sheet);
    sheet_table(&table.sheet, "blocks", title, columns, COUNT_OF(columns));
    sheet_limit_rows(&table.sheet, DEFAULT_ROWS);
    int status = summary_replay(request->summary, &observer, NULL);
    if (only_lost)
        note_scans(&table.sheet, request->summary);
    note_heap_scope(&table.sheet);
    callers_free(&table.callers);
    map_clear(&table.site_ids);
    map_clear(&table.dump_ids);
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

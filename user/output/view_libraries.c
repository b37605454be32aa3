/* Allocations by library: over the whole range, and between markers. */
#include "analysis/intervals.h"
#include "output/heap_note.h"
#include "output/sampling_note.h"
#include "output/view_writers.h"

#define INTERVAL_COLUMNS 4

static const struct column columns[] = {
    {"range", "RANGE", COLUMN_ID},
    {"from_ns", "FROM", COLUMN_TIME},
    {"to_ns", "TO", COLUMN_TIME},
    {"marker", "MARKER"},
    {"pid", "PID", COLUMN_PROCESS},
    {"layer", "LAYER"},
    {"device", "DEVICE", COLUMN_DEVICE},
    {"allocations", "ALLOCATIONS", COLUMN_COUNT},
    {"freed", "FREED", COLUMN_COUNT},
    {"persistent", "PERSISTENT", COLUMN_COUNT},
    {"total_bytes", "TOTAL BYTES", COLUMN_BYTES},
    {"persistent_bytes", "PERSISTENT BYTES", COLUMN_BYTES},
    {"library", "LIBRARY"},
};

/* Without an interval, the table lacks its columns. Without a book, nothing was allocated. */
static void write_tally(struct sheet *sheet, const struct interval *interval,
                        const struct library_tally *row)
{
    const struct interval shown = interval ? *interval : (struct interval){row->book->process};
    const struct cell cells[] = {
        CELL(shown.number),
        CELL(shown.from),
        CELL(shown.to),
        CELL_TEXT(shown.marker),
        CELL_PROCESS(shown.process),
        CELL_TEXT(row->book ? layer_name(row->book->layer) : NULL),
        CELL_SIGNED(row->book ? row->book->device : DEVICE_UNKNOWN),
        CELL(row->tally.allocations),
        CELL(tally_freed(&row->tally)),
        CELL(row->tally.persistent),
        CELL(row->tally.bytes),
        CELL(row->tally.persistent_bytes),
        CELL_TEXT(row->library ?: "Total"),
    };

    sheet_row(sheet, cells + (interval ? 0 : INTERVAL_COLUMNS));
}

int libraries_view(const struct view_request *request)
{
    library_tallies tallies = {0};
    struct sheet sheet;

    if (tallies_of_summary(&tallies, request->summary)) {
        array_free(&tallies);
        return -1;
    }
    sheet_begin(&sheet, request, "libraries");
    note_estimates(&sheet, request->summary->sample_bytes);
    sheet_table(&sheet, "libraries", "Allocations by calling library", columns + INTERVAL_COLUMNS,
                COUNT_OF(columns) - INTERVAL_COLUMNS);
    array_for_each (row, &tallies)
        write_tally(&sheet, NULL, row);
    array_free(&tallies);
    note_heap_scope(&sheet);
    return sheet_end(&sheet);
}

struct range_table {
    struct sheet sheet;
    bool has_markers;
};

static int write_interval(void *context, const struct interval *interval)
{
    struct range_table *table = context;

    table->has_markers |= interval->number > 0;
    array_for_each (row, &interval->tallies)
        write_tally(&table->sheet, interval, row);
    if (!interval->tallies.count)
        write_tally(&table->sheet, interval, &(struct library_tally){0});
    return 0;
}

int ranges_view(const struct view_request *request)
{
    struct range_table table = {0};

    sheet_begin(&table.sheet, request, "ranges");
    note_sampled_blocks(&table.sheet);
    sheet_table(&table.sheet, "ranges", "Allocations between markers", columns, COUNT_OF(columns));
    sheet_limit_rows(&table.sheet, 200);
    int status =
        intervals_replay(request->summary, &request->options->markers, write_interval, &table);
    if (!table.has_markers)
        sheet_note(&table.sheet, "No marker falls in the recording. Give --marker TIME or --marker "
                                 "mark:NAME, or send the tracer SIGUSR1 while it records.");
    note_heap_scope(&table.sheet);
    return sheet_end(&table.sheet) ?: status;
}

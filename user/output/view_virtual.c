/* Reserved addresses, physical handles and imported memory. */
#include "analysis/site_line.h"
#include "output/sheet.h"
#include "output/view_writers.h"

#define DEFAULT_SITES 20

static bool uses_virtual_memory(const struct virtual_memory *memory)
{
    return memory->peak_reserved_bytes || memory->maps || memory->unmaps || memory->mapped.count ||
           memory->handle_count || memory->ipc_mappings;
}

static void write_processes(struct sheet *sheet, const struct summary *summary)
{
    static const struct column columns[] = {
        {"pid", "PID", COLUMN_PROCESS},
        {"process", NULL, COLUMN_ID},
        {"reservations", NULL, COLUMN_COUNT},
        {"reserved_address_bytes", "RESERVED", COLUMN_BYTES},
        {"peak_reserved_address_bytes", "AT MOST", COLUMN_BYTES},
        {"mappings", NULL, COLUMN_COUNT},
        {"mapped_bytes", "MAPPED", COLUMN_BYTES},
        {"maps", "MAPS", COLUMN_COUNT},
        {"remaps", "RE-MAPS", COLUMN_COUNT},
        {"unmaps", "UNMAPS", COLUMN_COUNT},
        {"imported_handles", "IMPORTED", COLUMN_COUNT},
        {"ipc_mappings", "IPC", COLUMN_COUNT},
    };

    sheet_table(sheet, "processes", "Address space", columns, COUNT_OF(columns));
    array_for_each (process, &summary->processes) {
        const struct virtual_memory *memory = &(*process)->virtual_memory;

        if (uses_virtual_memory(memory))
            sheet_row(sheet, (struct cell[]){
                                 CELL_PROCESS(*process),
                                 CELL((*process)->id),
                                 CELL(memory->reserved.count),
                                 CELL(memory->reserved.bytes),
                                 CELL(memory->peak_reserved_bytes),
                                 CELL(memory->mapped.count),
                                 CELL(memory->mapped.bytes),
                                 CELL(memory->maps),
                                 CELL(memory->remaps),
                                 CELL(memory->unmaps),
                                 CELL(memory->imported_handles),
                                 CELL(memory->ipc_mappings),
                             });
    }
}

static void write_site(struct sheet *sheet, const struct summary *summary,
                       const struct handle_site *row)
{
    const struct book *book = row->site->book;
    struct place_text created = site_line(summary, row->site);
    struct place_text unmapped = stack_line(summary, row->unmap_stack, LAYER_HAL);

    sheet_row(sheet, (struct cell[]){
                         CELL_PROCESS(book->process),
                         CELL(book->process->id),
                         CELL_SIGNED(book->device),
                         CELL(summary_site_id(summary, row->site)),
                         CELL(row->mapped.count),
                         CELL(row->mapped.bytes),
                         CELL(row->unmapped.count),
                         CELL(row->unmapped.bytes),
                         CELL(row->stranded.count),
                         CELL(row->stranded.bytes),
                         CELL_TEXT(created.text),
                         CELL_TEXT(row->unmap_stack ? unmapped.text : NULL),
                     });
}

static void write_handles(struct sheet *sheet, const struct summary *summary)
{
    static const struct column columns[] = {
        {"pid", "PID", COLUMN_PROCESS},
        {"process", NULL, COLUMN_ID},
        {"device", "DEVICE", COLUMN_DEVICE},
        {"site", "SITE", COLUMN_SITE},
        {"mapped_handles", NULL, COLUMN_COUNT},
        {"mapped_bytes", "MAPPED", COLUMN_BYTES},
        {"unmapped_handles", NULL, COLUMN_COUNT},
        {"unmapped_bytes", "UNMAPPED", COLUMN_BYTES},
        {"stranded_handles", NULL, COLUMN_COUNT},
        {"stranded_bytes", "STRANDED", COLUMN_BYTES},
        {"created_at", "CREATED AT", COLUMN_TEXT},
        {"unmapped_at", NULL, COLUMN_TEXT},
    };

    sheet_table(sheet, "handles", "Physical handles that were not released", columns,
                COUNT_OF(columns));
    sheet_limit_rows(sheet, DEFAULT_SITES);
    array_for_each (process, &summary->processes)
        array_for_each (row, &(*process)->virtual_memory.sites)
            write_site(sheet, summary, row);
}

int virtual_view(const struct view_request *request)
{
    const struct summary *summary = request->summary;
    bool is_used = false, is_late = false;
    struct sheet sheet;

    array_for_each (process, &summary->processes) {
        is_used |= uses_virtual_memory(&(*process)->virtual_memory);
        is_late |= (*process)->attached_late;
    }
    sheet_begin(&sheet, request, "virtual");
    write_processes(&sheet, summary);
    write_handles(&sheet, summary);
    if (is_used)
        sheet_note(&sheet, "Only handles are usage; imported and IPC memory is its owner's. "
                           "Stranded handles are the unmapped ones that newer ones have replaced.");
    else
        sheet_note(&sheet, "No process reserved addresses or used a physical handle.");
    if (is_late)
        sheet_note(&sheet, "Addresses and handles from before the attach are not known.");
    return sheet_end(&sheet);
}

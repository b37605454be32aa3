#include "analysis/memory_maps.h"
#include "output/sheet.h"
#include "output/view_writers.h"

static const struct column columns[] = {
    {"pid", "PID", COLUMN_PROCESS},   {"permissions", "PERMISSIONS"},
    {"size", "SIZE", COLUMN_BYTES},   {"low", "LOW", COLUMN_ADDRESS},
    {"high", "HIGH", COLUMN_ADDRESS}, {"name", "NAME"},
};

static void write_maps(struct sheet *sheet, const memory_maps *maps)
{
    const struct summary *summary = sheet->request->summary;

    sheet_table(sheet, "regions", "Memory maps", columns, COUNT_OF(columns));
    array_for_each (process, &summary->processes)
        array_for_each (region, &maps->items[(*process)->id].regions)
            sheet_row(sheet, (struct cell[]){CELL_PROCESS(*process), CELL_TEXT(region->permissions),
                                             CELL(region->end - region->start), CELL(region->start),
                                             CELL(region->end), CELL_TEXT(region->name)});
    array_for_each (process, &summary->processes) {
        const struct memory_map *map = &maps->items[(*process)->id];

        if (map->regions.count)
            sheet_note(sheet, "The map of process %s was read at %s.", label_pid(*process).text,
                       label_duration(map->time).text);
        else
            sheet_note(sheet, "The map of process %s was not read in this range.",
                       label_pid(*process).text);
    }
}

int maps_view(const struct view_request *request)
{
    memory_maps maps = {0};
    struct sheet sheet;
    int status = memory_maps_read(&maps, request->summary);

    if (!status) {
        sheet_begin(&sheet, request, "maps");
        write_maps(&sheet, &maps);
        status = sheet_end(&sheet);
    }
    memory_maps_free(&maps);
    return status;
}

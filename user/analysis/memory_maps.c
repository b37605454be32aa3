#include "analysis/memory_maps.h"

#include <stdio.h>

static void clear_map(struct memory_map *map)
{
    array_for_each (region, &map->regions)
        free(region->name);
    array_free(&map->regions);
}

static int on_event(void *context, const struct event *event)
{
    const struct record *record = event->record;
    memory_maps *maps = context;

    if (record->kind != RECORD_REGION)
        return 0;
    struct memory_map *map = &maps->items[record->process];
    struct region region = {record->region.start, MAX(record->region.end, record->region.start)};
    if (record->region.first)
        clear_map(map);
    map->time = record->time;
    snprintf(region.permissions, sizeof(region.permissions), "%s", record->region.permissions);
    return array_push(&map->regions, region)
               ?: keep_text(&array_last(&map->regions)->name, record->region.name);
}

int memory_maps_read(memory_maps *maps, const struct summary *summary)
{
    for (uint32_t id = 0; id <= ledger_process_count(summary->ledger); id++)
        if (array_push(maps, (struct memory_map){0}))
            return -1;
    return summary_replay(summary, &(struct observer){.event = on_event, .context = maps}, NULL);
}

void memory_maps_free(memory_maps *maps)
{
    array_for_each (map, maps)
        clear_map(map);
    array_free(maps);
}

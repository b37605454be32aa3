/* The latest memory map of each process, up to the end of the filter's range. */
#pragma once

#include "analysis/summary.h"

struct region {
    uint64_t start, end;
    char permissions[8];
    char *name; /* NULL for anonymous memory */
};

struct memory_map {
    uint64_t time;
    ARRAY(struct region) regions;
};

/* By process id. */
typedef ARRAY(struct memory_map) memory_maps;

/* Free them either way. */
int memory_maps_read(memory_maps *maps, const struct summary *summary);
void memory_maps_free(memory_maps *maps);

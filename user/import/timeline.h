/* Puts records in order of time. They wait in a temporary file, and only their keys in memory. */
#pragma once

#include "base/array.h"
#include "capture/record.h"

#include <stdio.h>

/* What the record points to must outlast the timeline. */
struct timeline_entry {
    struct record record;
    uint64_t
        sequence;    /* orders entries of one time; after it, the process and the order of adding */
    uint64_t detail; /* this and the rest are the importer's */
    uint32_t file, image, meaning;
};

struct timeline_key {
    uint64_t time, sequence;
    uint32_t process, index;
};

/* All zeroes is an empty one. */
struct timeline {
    FILE *spool;
    ARRAY(struct timeline_key) keys;
};

int timeline_add(struct timeline *timeline, const struct timeline_entry *entry);
int timeline_walk(struct timeline *timeline,
                  int (*visit)(void *context, struct timeline_entry *entry), void *context);
void timeline_free(struct timeline *timeline);

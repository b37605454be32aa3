/* The open ranges of one process. An end has no id, so each thread and source has a stack. */
#pragma once

#include "base/map.h"
#include "capture/record.h"

struct range {
    uint64_t id;   /* counts from 1 among mstx ranges */
    uint32_t step; /* 0 unless it is one */
    bool chosen;   /* --steps chose the moment of its start */
};

struct ranges {
    uint64_t mstx_count;
    struct map stacks;
};

void ranges_init(struct ranges *ranges);
void ranges_release(struct ranges *ranges);

/* Gives the range its id. */
int ranges_start(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range *range);
/* For one that an earlier segment gave its id. */
int ranges_resume(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range range);
/* Each thread's outermost first. */
int ranges_walk(const struct ranges *ranges,
                int (*visit)(void *context, uint32_t tid, enum mark_source source,
                             struct range range),
                void *context);
/* False if the thread has no open range. */
bool ranges_end(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range *range);

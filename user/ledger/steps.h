/* The mstx ranges of one process, and the steps among them. */
#pragma once

#include "base/map.h"
#include "capture/record.h"

struct range {
    uint64_t id;   /* counts from 1 */
    uint32_t step; /* 0 unless it is one */
};

struct step {
    uint32_t number, tid;
    uint64_t start;
};

struct steps {
    uint32_t count;
    struct step open; /* its number is 0 between steps */
    uint64_t range_count;
    struct map open_ranges; /* a stack for each thread that has any */
};

void steps_init(struct steps *steps);
/* Forgets the open ranges and keeps the counts. */
void steps_release(struct steps *steps);

bool starts_step(const struct record *range_start);
/* A step that is open must be abandoned before the next one starts. */
int steps_start_range(struct steps *steps, const struct record *range_start, struct range *range);
/* False if the thread has no open range. */
bool steps_end_range(struct steps *steps, uint32_t tid, struct range *range);
/* Closes the open step, and the ranges that its thread left open inside it. */
void steps_abandon(struct steps *steps);

/*
 * How regularly each thread of a process comes back to each of its sites, in a fixed number of
 * bytes for each. A thread's clock is its count of allocations, which a pause or another thread
 * cannot disturb. A run is a site's allocations with no other allocation or free in between.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "capture/record.h"

/* A series of values above 0 that are expected to be the same. */
struct habit {
    uint64_t usual, last;
    uint64_t count, misses;
};

struct thread_clock {
    uint64_t allocations, frees;
};

struct loop_site {
    uint32_t tid, stack;
    uint64_t allocations, runs;
    struct thread_clock first, last; /* at its first and last allocations */
    uint64_t first_time, last_time, last_position;
    bool is_heap;

    uint64_t run_start, run_length;
    uint64_t frees_before_run; /* the latest */
    struct habit gap;          /* from the start of one run to the start of the next */
    uint64_t usual_gaps_sum;
    double gaps_sum, gap_squares_sum;
    struct habit length, size;
    struct habit before, after; /* the neighbouring sites, as 1 + their index */
    uint64_t freed_at_once;     /* before the thread's next allocation */

    /* For its early runs: how much of the gap their first blocks were live for. */
    uint64_t watched_address, watched_gaps_sum, held_sum;
};

struct loop_thread {
    struct thread_clock now, at_last_allocation;
    uint64_t last_address;
    uint32_t last_site; /* 1 + its index */
};

struct loop_evidence {
    ARRAY(struct loop_site) sites;
    struct map site_by_stack; /* by thread and stack */
    struct map threads;
    struct map watched; /* sites, by the address of a block */
};

void loop_evidence_init(struct loop_evidence *evidence);
void loop_evidence_free(struct loop_evidence *evidence);
int loop_evidence_push(struct loop_evidence *evidence, const struct record *record,
                       uint64_t position);

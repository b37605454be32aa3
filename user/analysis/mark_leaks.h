/*
 * msLeaks's check_leaks: of three successive mstx marks with one name, the HAL blocks that were
 * allocated on a device between the first two and are live at the third.
 */
#pragma once

#include "analysis/block_list.h"

#define MARKS_NEEDED 3

struct marked_process {
    const struct process *process;
    uint64_t marks; /* with that name */
    bool checked;   /* it has enough of them */
    uint64_t times[MARKS_NEEDED];
    uint64_t blocks, bytes;
};

struct mark_leaks {
    ARRAY(struct marked_process) processes; /* the summary's, in its order */
    struct block_list list;
};

/* The first of the three is at `start_index`, from 0. Free the result either way. */
int mark_leaks_find(struct mark_leaks *leaks, const struct summary *summary, const char *name,
                    uint64_t start_index);
void mark_leaks_free(struct mark_leaks *leaks);

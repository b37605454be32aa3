/*
 * The making of the next segment, while the recording goes on in the present one. A thread folds
 * the present one up to its RECORD_CUT. The next then gets that state and the events since, a slice
 * at a time, and takes over once it has caught up. So the ring never waits, and a kill loses
 * nothing.
 */
#pragma once

#include "base/worker.h"
#include "capture/reader.h"
#include "rolling/run_file.h"

#include <stdatomic.h>

struct cut_in_progress {
    struct job job;
    struct worker worker;
    struct run_file *from, *to;
    struct capture_place place; /* just after the RECORD_CUT */
    atomic_bool abandoned;

    int state_fd; /* a nameless file with the folded state */
    uint64_t state_length;
    id_list carried;  /* the id in `from` of each of its processes */
    char error[1024]; /* of the fold, or empty */

    struct capture_reader *state, *tail; /* NULL until the fold is done */
    uint64_t carried_size;               /* of `to` with the state alone; 0 until then */
};

/* It takes over `to`, a draft, also on failure. */
struct cut_in_progress *cut_begin(struct run_file *from, struct run_file *to, uint32_t number);
/* Copies up to so many records. Gives 1 once `to` has all that `from` has, or else 0 or -1. */
int cut_advance(struct cut_in_progress *cut, uint64_t records);
/* Also frees `to`, unless the caller has set it to NULL. */
void cut_free(struct cut_in_progress *cut);

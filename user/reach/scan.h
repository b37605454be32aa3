/* Reads the memory of a process that is being held, in one pass from the lowest address. */
#pragma once

#include "reach/graph.h"
#include "reach/stopped_thread.h"

struct scan {
    pid_t thread; /* one that lives */
    register_list registers;
    struct graph graph; /* with its blocks and free space */
    uint64_t bytes_read;
};

/* Sets each block's `reach`. */
int scan_run(struct scan *scan);
void scan_free(struct scan *scan);

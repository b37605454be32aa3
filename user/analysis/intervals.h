/* Each process's allocations between one marker and the next. */
#pragma once

#include "analysis/libraries.h"

/* With none given, the markers are the capture's own: SIGUSR1, and each mstx mark. */
struct marker_choice {
    ARRAY(uint64_t) times;     /* in any order */
    ARRAY(const char *) marks; /* every mstx mark or range start with one of these messages */
};

struct interval {
    const struct process *process;
    uint32_t number; /* 0 is the one before the first marker */
    uint64_t from, to;
    const char *marker; /* that opened it: a message or a phrase. NULL for the first */
    library_tallies tallies;
};

/* Intervals come as they end. One in which a process allocated nothing has no tallies. */
int intervals_replay(const struct summary *summary, const struct marker_choice *markers,
                     int (*visit)(void *context, const struct interval *interval), void *context);

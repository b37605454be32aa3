/* Reads --from and --to, and finds the marks that they name. */
#pragma once

#include "ledger/filter.h"

#define MAX_LISTED_MARKS 6

struct mark_counts {
    bool visible;
    uint32_t seen[2];
};

/* Start with zeroes but for the filter, whose instants get their times. */
struct mark_search {
    struct filter *filter;
    ARRAY(struct mark_counts) processes;
    uint32_t most_seen[2];         /* in one process, of the marks of --from and of --to */
    char *names[MAX_LISTED_MARKS]; /* the first distinct ones, for the message */
};

/* Borrows the text. On failure the message says only what was expected. */
int instant_parse(struct instant *instant, const char *text);

/* Takes the processes and marks of the first pass, and ignores other records. */
int mark_search_push(struct mark_search *search, const struct record *record);
/* Fails if a mark is missing, or if the range holds none of the capture. */
int mark_search_check(const struct mark_search *search, uint64_t last_time);
void mark_search_free(struct mark_search *search);

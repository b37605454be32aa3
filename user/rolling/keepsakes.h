/*
 * The records that the next segment repeats as they are: running processes with their mappings and
 * facts, markers, and a bounded number of notices, gaps and losses.
 */
#pragma once

#include "base/array.h"
#include "ledger/carry.h"

struct keepsake {
    struct record record; /* owns its texts */
    size_t order;
};

typedef ARRAY(struct keepsake) keepsake_list;

struct keepsakes {
    keepsake_list run;               /* facts, notices, markers, gaps and losses */
    ARRAY(keepsake_list) by_process; /* empty once it has ended */
    size_t count;
    struct dropped dropped; /* what is counted instead of kept */
};

int keepsakes_take(struct keepsakes *keepsakes, const struct record *record);
/* In order of time. A process's mappings and facts are given the time `now`. */
int keepsakes_push(struct keepsakes *keepsakes, uint64_t now, const struct sink *sink);
void keepsakes_free(struct keepsakes *keepsakes);

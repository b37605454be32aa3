/* One book's figures, step by step. They count every block, whichever steps are chosen. */
#pragma once

#include "base/map.h"
#include "ledger/steps.h"

#define MAX_SITE_CHANGES 8 /* in a row */

struct site;

struct turnover {
    uint64_t allocated, freed;
};

/* A site that allocated or freed another amount than in the step before. */
struct site_change {
    const struct site *site;
    struct turnover now, before;
};

struct step_row {
    uint32_t step, last_step, group;
    uint64_t start;
    struct turnover turnover;
    uint64_t live_before, peak;
    uint64_t reserved;                       /* a pool's, as the row ended; 0 if unknown */
    uint64_t not_freed_in_step, never_freed; /* of what it allocated */
    /* The largest of its changes are in the table's list, the very largest first. */
    uint32_t changed_sites;
    size_t first_change;
};

struct step_table {
    ARRAY(struct step_row) rows; /* of the chosen steps in which the book changed, in order */
    uint64_t live_bytes;
    bool compares_sites;
    ARRAY(struct site_change) changes;
    struct map tallies; /* by site, for the latest group and the one before it */
    uint32_t tallied_group;
};

void step_table_init(struct step_table *table, bool compares_sites);
void step_table_free(struct step_table *table);

/* Counts bytes that a site allocated or freed while `step` was open. */
int step_table_count(struct step_table *table, const struct step *step, const struct site *site,
                     uint64_t allocated, uint64_t freed);
void step_table_note_reserved(struct step_table *table, const struct step *step, uint64_t bytes);
int step_table_finish(struct step_table *table);

/* How much the live bytes grew. */
static inline int64_t turnover_retained(struct turnover turnover)
{
    return (int64_t)(turnover.allocated - turnover.freed);
}

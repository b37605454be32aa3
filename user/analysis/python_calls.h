/*
 * Steps from the calls of a Python function, in one process. Stacks do not say which call they are
 * from. A call is new if the thread was seen elsewhere since the last; where that misses calls, the
 * function's first allocation or range coming round again also counts. Finding that takes one pass,
 * and cutting by it another.
 */
#pragma once

#include "analysis/python_sighting.h"
#include "ledger/step_plan.h"

struct python_calls {
    struct map threads;
    struct map spots, line_visits;
    uint64_t entries;
    bool has_opening, has_other_lines;
    uint64_t opening; /* the spot that begins a call */
    uint32_t step_tid;
};

void python_calls_init(struct python_calls *calls);
void python_calls_free(struct python_calls *calls);

int python_calls_learn(struct python_calls *calls, const struct record *record,
                       const struct sighting *sighting);
void python_calls_choose_opening(struct python_calls *calls);
int python_calls_cut(struct python_calls *calls, const struct record *record,
                     const struct sighting *sighting, uint64_t position, struct step_plan *plan);

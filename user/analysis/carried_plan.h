/* Lets a segment's steps go on from those of the segments before it. */
#pragma once

#include "analysis/loop_evidence.h"
#include "ledger/carry.h"

/* All zeroes for a process that began in this capture. */
struct earlier_steps {
    struct carried_steps steps;
    uint64_t allocations; /* before the cut */
};

/*
 * Corrects a plan that was made from the events after the cut alone, `allocations` among them.
 * The process began at `start`, and was seen until `end`.
 */
void plan_resume(struct step_plan *plan, const struct earlier_steps *earlier,
                 const struct loop_evidence *loop, uint64_t allocations, uint64_t start,
                 uint64_t end);

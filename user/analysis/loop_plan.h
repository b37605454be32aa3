/* Steps from the pattern of allocations: picks the main loop, and the site that starts a turn. */
#pragma once

#include "analysis/loop_evidence.h"
#include "ledger/step_plan.h"

/* Sets the plan's anchor and count. The count stays 0 if there is no clear loop. */
int loop_plan(const struct loop_evidence *evidence, uint32_t main_tid, struct step_plan *plan);
/* Whether the plan's loop took an instant, in a process that has only a heap. */
bool loop_is_passing(const struct loop_evidence *evidence, const struct step_plan *plan);
/* Like loop_plan(), for a plan whose anchor has its thread and stack already. */
void loop_plan_by_anchor(const struct loop_evidence *evidence, struct step_plan *plan);

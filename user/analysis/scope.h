/* What the verdicts cover, so that a clean result is not taken for more than it is. */
#pragma once

#include "analysis/summary.h"

/* How the scope begins unless scope_judged_growth(). */
#define SCOPE_UNJUDGED "Growth was not judged: "

/* Whether the run was long enough. With steps, only the processes that have them count. */
bool scope_judged_growth(const struct summary *summary);
/* Writes the summary's sentence, such as "No device growth in 48 steps; host heap not traced". */
void scope_describe(struct summary *summary);

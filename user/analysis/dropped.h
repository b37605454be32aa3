/* What the results say about the part of a rolled recording that they were not read from. */
#pragma once

#include "analysis/summary.h"

/* Adds the notice of what was dropped, and a finding for the OOMs that fell in it. */
int dropped_findings(struct summary *summary, finding_list *findings);
/* Of the chosen processes. */
uint64_t dropped_ooms(const struct summary *summary);

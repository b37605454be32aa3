/* Whether one site comes round as a loop's would, or as chance would bring it. */
#pragma once

#include "analysis/loop_evidence.h"

/* Each run of the site marks a turn of some loop. */
bool site_runs_in_rhythm(const struct loop_evidence *evidence, const struct loop_site *site);
/* Its thread does little but allocate there, so each allocation is a turn. */
bool site_only_grows(const struct loop_site *site);
/* Nearly every gap between its runs is the same. */
bool site_is_steady(const struct loop_site *site);
/* Its blocks live through most of the gap and are freed before the next run, as a batch is. */
bool site_encloses_gap(const struct loop_site *site);

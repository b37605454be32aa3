/* An OOM's post-mortem in words. */
#pragma once

#include "analysis/oom.h"

/* Adds one finding for each cause, about its latest failure. */
int find_ooms(struct summary *summary, finding_list *findings);
/* Adds a finding about this failure alone. One of fragmentation replays the capture. */
struct finding *oom_explain(const struct summary *summary, const struct post_mortem *oom,
                            finding_list *findings);

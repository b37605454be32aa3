/* Places the probes that torch_npu's pool needs in each process, as its routes work or fail. */
#pragma once

#include "record/coverage.h"

/* Takes every mapping of a traced process, as coverage_require does. */
int pool_watch_mapping(struct coverage *coverage, struct live_process *process,
                       const struct mapping *mapping, uint64_t time);
/* Takes the outcome for a group that group_is_of_pool. */
void pool_watch_outcome(struct live_process *process, const struct attachment *outcome);
/* Acts on what the decoder has found out. */
int pool_watch_review(struct coverage *coverage);

/* Pools whose segments keep growing while their live bytes do not. */
#pragma once

#include "analysis/holder_options.h"
#include "analysis/summary.h"

extern const struct watcher fragmentation_watcher;

/* It replays the capture only if it finds one. */
int find_fragmentation(struct summary *summary, finding_list *findings);

/* Adds a pool's largest gap at an instant, and the sites that pin its segments. */
int fragmentation_add_evidence(const struct summary *summary, struct finding *finding,
                               const struct book *pool, struct moment moment);
/* A sentence. */
const char *fragmentation_advice(const struct book *pool);

/* The first half of the map: what each distinct stack caused. */
#pragma once

#include "hotspots/hotspots.h"

/*
 * Fills a MAP_OF(struct hot_figures), keyed by the pair of a stack and the layer whose allocators
 * it starts in, and the members of the map that tell of the whole capture.
 */
int weigh_stacks(struct map *weights, struct hotspots *map, const struct summary *summary,
                 struct progress *progress);

static inline void hot_figures_add(struct hot_figures *sum, const struct hot_figures *part)
{
    for (size_t i = 0; i < HOT_FIGURE_COUNT; i++)
        sum->of[i] += part->of[i];
}

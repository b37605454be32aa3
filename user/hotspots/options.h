/* The part of a map that `hotspots` shows. */
#pragma once

#include <stdbool.h>

/* Each is NULL if it was not given. */
struct hotspot_options {
    const char *file; /* a path, its end after any slash, or a glob of either */
    const char *core; /* of a visualize_data.bin, or ALL_CORES */
};

#define ALL_CORES "all"

bool hotspot_options_choose(const struct hotspot_options *options, const char *path);

/* A run's operators or kernels in order, each with the memory that it took. */
#pragma once

#include "analysis/summary.h"
#include "compare/options.h"

struct anchor {
    const char *name;
    int64_t bytes;
    int32_t device;
    bool is_kernel;
};

/* Start with zeroes. */
struct anchors {
    ARRAY(struct anchor) list;
    struct map names; /* one copy of each, by its hash */
};

/* The bytes are of one layer: the change across each, or the vendor's figure. */
int anchors_read(struct anchors *anchors, const struct summary *summary, enum layer layer,
                 const struct compare_options *options);
void anchors_free(struct anchors *anchors);

/* What is recorded beyond the default, and of whom. */
#pragma once

#include "record/backend.h"

struct record_options {
    const char *container, *cgroup; /* whose processes are traced; NULL unless given */
    bool no_shortcuts;
    enum backend backend;
    bool accesses;
    bool sources;
    bool host_heap, reachability;
    uint64_t min_size;         /* of a heap block that is recorded */
    uint64_t sample_bytes;     /* --sample-stacks, or 0 */
    uint64_t sample_period_ns; /* of host memory; 0 for the default */
};

static inline bool record_options_trace_heap(const struct record_options *options)
{
    return options->host_heap || options->reachability;
}

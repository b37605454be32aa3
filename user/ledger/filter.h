/* The part of a capture that results are about. */
#pragma once

#include "base/array.h"
#include "capture/record.h"
#include "ledger/step_choice.h"

/* An end of the range of --from and --to. */
struct instant {
    const char *text; /* as it was given, or NULL if it was not */
    uint64_t time;    /* of a mark, once the first pass has found it */
    const char *mark; /* the name within `text`, or NULL for a plain time */
    size_t mark_length;
    uint32_t occurrence; /* counted from 1 in each process */
};

/* All zeroes chooses everything, and so does each empty member. */
struct filter {
    ARRAY(uint32_t) pids, ranks;
    struct device_set devices;
    uint32_t layers; /* 1 << layer for each one chosen */
    struct step_choice steps;
    struct instant from, to; /* both are inside the range */
};

bool filter_has_process(const struct filter *filter, uint32_t pid, int32_t rank);
bool filter_has_layer(const struct filter *filter, enum layer layer);
/* Whether --steps, --from or --to leaves some of the time out. */
bool filter_limits_time(const struct filter *filter);
void filter_free(struct filter *filter);

static inline uint64_t filter_end_time(const struct filter *filter)
{
    return filter->to.text ? filter->to.time : UINT64_MAX;
}

static inline bool filter_has_time(const struct filter *filter, uint64_t time)
{
    return time >= filter->from.time && time <= filter_end_time(filter);
}

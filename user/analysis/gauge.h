/* What a level did within a range of time. */
#pragma once

#include "base/util.h"

/* Both ends are inside. */
struct time_range {
    uint64_t from, to;
};

/* All zeroes is one whose level is not known yet. */
struct gauge {
    bool known;    /* `current` is */
    bool in_range; /* the other four are */
    uint64_t current, start, end, least, most;
};

/* One that is known to have been 0 so far. */
#define GAUGE_AT_ZERO ((struct gauge){true, true})

/* Times must not decrease. A level lasts until the next. */
static inline void gauge_set(struct gauge *gauge, struct time_range range, uint64_t time,
                             uint64_t level)
{
    if (time < range.from || (time <= range.to && !gauge->in_range))
        *gauge = (struct gauge){true, true, level, level, level, level, level};
    if (time <= range.to) {
        gauge->end = level;
        gauge->least = MIN(gauge->least, level);
        gauge->most = MAX(gauge->most, level);
    }
    gauge->known = true;
    gauge->current = level;
}

/* Whether a history keeps growing. */
#pragma once

#include "analysis/history.h"
#include "analysis/timeline.h"

enum trend {
    TREND_LEVEL,  /* it never grew, has stopped, is levelling off, or only swings */
    TREND_YOUNG,  /* it has not stopped, but has risen too seldom to tell */
    TREND_RECENT, /* it keeps growing, but only began near the end */
    TREND_GROWING,
};

/* All of it is about the floor: the level that a history never again falls below. */
struct growth {
    enum trend trend;
    bool in_size; /* the blocks get larger, and not more */
    unsigned rises;
    uint64_t from, to; /* the samples of the first and last rise */
    uint64_t bytes_before, bytes_after, blocks;
    double bytes_per_sample;
    double samples_per_rise; /* never below the history's stride */
};

/* Only the samples before `until` are looked at. */
struct growth growth_of(const struct history *history, const struct timeline *timeline,
                        uint64_t until);

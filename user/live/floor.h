/* The lowest that a level stood in each of the latest intervals. Its trend ignores brief blocks. */
#pragma once

#include "base/util.h"

#define FLOOR_INTERVALS 30

/* When the latest intervals began. All the floors of a recording share it. */
struct floor_clock {
    uint64_t ended; /* intervals */
    uint64_t starts[FLOOR_INTERVALS + 1];
};

/* All zeroes is one that has always been empty. */
struct floor {
    uint64_t low; /* in the open interval */
    uint64_t lows[FLOOR_INTERVALS];
};

static inline void floor_see(struct floor *floor, uint64_t level)
{
    floor->low = MIN(floor->low, level);
}

/* End the open interval on every floor, and then on the clock. */
void floor_end_interval(struct floor *floor, const struct floor_clock *clock, uint64_t level);
void floor_clock_advance(struct floor_clock *clock, uint64_t time);
bool floor_is_empty(const struct floor *floor);

/* How many of the ended intervals from number `first` on a trend is taken over. Can be 0. */
uint64_t floor_span(const struct floor_clock *clock, uint64_t first);
/* In bytes a second: the newer half's lowest level against the older half's. */
double floor_trend(const struct floor *floor, const struct floor_clock *clock, uint64_t span);

#include "live/floor.h"

void floor_end_interval(struct floor *floor, const struct floor_clock *clock, uint64_t level)
{
    floor->lows[clock->ended % FLOOR_INTERVALS] = MIN(floor->low, level);
    floor->low = level;
}

void floor_clock_advance(struct floor_clock *clock, uint64_t time)
{
    clock->starts[++clock->ended % COUNT_OF(clock->starts)] = time;
}

bool floor_is_empty(const struct floor *floor)
{
    for (size_t i = 0; i < FLOOR_INTERVALS; i++)
        if (floor->lows[i])
            return false;
    return !floor->low;
}

uint64_t floor_span(const struct floor_clock *clock, uint64_t first)
{
    return clock->ended > first ? MIN(clock->ended - first, FLOOR_INTERVALS) / 2 * 2 : 0;
}

static uint64_t lowest(const struct floor *floor, uint64_t from, uint64_t to)
{
    uint64_t low = UINT64_MAX;

    for (uint64_t i = from; i < to; i++)
        low = MIN(low, floor->lows[i % FLOOR_INTERVALS]);
    return low;
}

double floor_trend(const struct floor *floor, const struct floor_clock *clock, uint64_t span)
{
    uint64_t older = clock->ended - span, newer = clock->ended - span / 2;
    uint64_t apart_ns = clock->starts[newer % COUNT_OF(clock->starts)] -
                        clock->starts[older % COUNT_OF(clock->starts)];

    if (!apart_ns)
        return 0;
    double rise = (double)lowest(floor, newer, clock->ended) - (double)lowest(floor, older, newer);
    return rise * NS_PER_SECOND / (double)apart_ns;
}

#include "output/lanes.h"

#define MAX_NESTING 50

static bool fits_inside(const struct lane *lane, uint64_t start, uint64_t end)
{
    return lane->end == end && lane->last_start <= start && lane->depth < MAX_NESTING;
}

/* The first lane has been idle longest: if it is still busy at `start`, they all are. */
static uint32_t take_idle_lane(struct lanes *lanes, uint64_t start)
{
    if (!lanes->count || lanes->queue.items[lanes->first].end >= start)
        return lanes->count++;

    uint32_t number = lanes->queue.items[lanes->first++].number;
    if (lanes->first * 2 > lanes->queue.count) {
        lanes->queue.count -= lanes->first;
        memmove(lanes->queue.items, lanes->queue.items + lanes->first,
                lanes->queue.count * sizeof(struct lane));
        lanes->first = 0;
    }
    return number;
}

int lanes_place(struct lanes *lanes, uint64_t start, uint64_t end, bool may_nest, uint32_t *lane)
{
    struct lane *latest = lanes->count ? array_last(&lanes->queue) : NULL;

    if (may_nest && latest && fits_inside(latest, start, end)) {
        latest->last_start = start;
        latest->depth++;
        *lane = latest->number;
        return 0;
    }
    *lane = take_idle_lane(lanes, start);
    return array_push(&lanes->queue, (struct lane){*lane, start, end, 1});
}

void lanes_free(struct lanes *lanes)
{
    array_free(&lanes->queue);
}

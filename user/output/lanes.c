#include "output/lanes.h"

#include "base/sorted.h"

#define MAX_NESTING 50

static bool fits_inside(const struct lane *lane, uint64_t start, uint64_t end)
{
    return lane->end == end && lane->last_start <= start && lane->depth < MAX_NESTING;
}

static size_t count_ended_before(const struct lanes *lanes, uint64_t time)
{
    return array_count_leading(lane, &lanes->by_end, lane->end < time);
}

/* Takes the lane that fell idle last, which leaves those with more room to longer bars. */
static uint32_t take_idle_lane(struct lanes *lanes, uint64_t start)
{
    struct lane *entries = lanes->by_end.items;
    size_t ended = count_ended_before(lanes, start), found = ended;

    while (found && entries[found - 1].stale_run)
        found -= entries[found - 1].stale_run;
    /* The stale entries on the way now lead straight here, so no search walks them again. */
    for (size_t at = ended; at > found;) {
        size_t next = at - entries[at - 1].stale_run;

        entries[at - 1].stale_run = at - found;
        at = next;
    }
    if (!found)
        return lanes->count++;
    entries[found - 1].stale_run = 1;
    return entries[found - 1].number;
}

static void drop_stale_entries(struct lanes *lanes)
{
    struct lane *entries = lanes->by_end.items;
    size_t kept = 0;

    for (size_t i = 0; i < lanes->by_end.count; i++)
        if (!entries[i].stale_run)
            entries[kept++] = entries[i];
    lanes->by_end.count = kept;
}

int lanes_place(struct lanes *lanes, uint64_t start, uint64_t end, bool may_nest, uint32_t *lane)
{
    if (may_nest && lanes->by_end.count && fits_inside(array_last(&lanes->by_end), start, end)) {
        struct lane *latest = array_last(&lanes->by_end);

        latest->last_start = start;
        latest->depth++;
        *lane = latest->number;
        return 0;
    }
    *lane = take_idle_lane(lanes, start);
    if (lanes->by_end.count > 2 * (size_t)lanes->count)
        drop_stale_entries(lanes);
    return array_push(&lanes->by_end, (struct lane){*lane, 1, start, end});
}

void lanes_free(struct lanes *lanes)
{
    array_free(&lanes->by_end);
}

#include "import/dump_ranges.h"

#include "ledger/steps.h"

struct open_range {
    uint64_t number; /* counts the dump's starts from 1 */
    bool is_step, has_ended;
};

typedef ARRAY(struct open_range) open_ranges;

void dump_ranges_init(struct dump_ranges *ranges)
{
    *ranges = (struct dump_ranges){MAP_OF(open_ranges), MAP_OF(uint32_t)};
}

void dump_ranges_free(struct dump_ranges *ranges)
{
    open_ranges *open;

    map_for_each (open, &ranges->threads)
        array_free(open);
    map_clear(&ranges->threads);
    map_clear(&ranges->owners);
}

int dump_ranges_start(struct dump_ranges *ranges, const struct record *record,
                      const struct sink *sink)
{
    struct open_range range = {++ranges->started, mark_starts_step(record, NULL)};
    open_ranges *open = map_ensure(&ranges->threads, record->tid);
    uint32_t *owner = map_ensure(&ranges->owners, range.number);

    if (!open || !owner || array_push(open, range))
        return -1;
    *owner = record->tid;
    return sink->push(sink->context, record);
}

/* An id that no start has reached shows that the dump began late: it is the thread's innermost. */
static uint64_t number_of(struct dump_ranges *ranges, uint32_t tid, uint64_t id)
{
    const open_ranges *open = map_find(&ranges->threads, tid);

    if (id && id <= ranges->unseen + ranges->started)
        return id > ranges->unseen ? id - ranges->unseen : 0;
    if (!open || !open->count)
        return 0;
    if (id)
        ranges->unseen = id - array_last(open)->number;
    return array_last(open)->number;
}

static int compare_numbers(const void *number, const void *range)
{
    return COMPARE(*(const uint64_t *)number, ((const struct open_range *)range)->number);
}

int dump_ranges_end(struct dump_ranges *ranges, const struct record *record, uint64_t id,
                    const struct sink *sink)
{
    uint64_t number = number_of(ranges, record->tid, id);
    const uint32_t *owner = map_find(&ranges->owners, number);

    if (!owner)
        return 0;
    struct record end = {RECORD_RANGE_END, record->time, record->process, *owner};
    open_ranges *open = map_find(&ranges->threads, end.tid);
    struct open_range *range =
        bsearch(&number, open->items, open->count, sizeof(*range), compare_numbers);
    size_t inner = (size_t)(array_last(open) - range),
           kept = open->count - (range->is_step ? inner : 0);

    range->has_ended = true;
    ranges->adjusted += range->is_step ? inner : inner > 0;
    while (open->count && (open->count > kept || array_last(open)->has_ended)) {
        map_remove(&ranges->owners, open->items[--open->count].number);
        if (sink->push(sink->context, &end))
            return -1;
    }
    return 0;
}

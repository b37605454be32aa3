#include "ledger/segments.h"

#include "ledger/intervals.h"

static bool ends_by(const struct segment *segment, uint64_t address)
{
    return segment->address + segment->size <= address;
}

/* Every pool allocation searches, and no branch here could be predicted, so there is none. */
size_t segments_from(const segment_list *segments, uint64_t address)
{
    size_t low = 0;

    if (!segments->count)
        return 0;
    for (size_t count = segments->count; count > 1; count -= count / 2)
        low += count / 2 * ends_by(&segments->items[low + count / 2 - 1], address);
    return low + ends_by(&segments->items[low], address);
}

const struct segment *segment_at(const segment_list *segments, uint64_t address)
{
    size_t index = segments_from(segments, address);
    bool holds = index < segments->count && segments->items[index].address <= address;

    return holds ? &segments->items[index] : NULL;
}

int segments_insert(segment_list *segments, struct segment segment)
{
    size_t index = segments_from(segments, segment.address);

    if (array_push(segments, segment))
        return -1;
    memmove(&segments->items[index + 1], &segments->items[index],
            (segments->count - 1 - index) * sizeof(segment));
    segments->items[index] = segment;
    return 0;
}

static struct segment part_of(struct segment segment, uint64_t low, uint64_t high)
{
    high = MIN(high, segment.address + segment.size);
    segment.address = MAX(low, segment.address);
    segment.size = high - MIN(high, segment.address);
    return segment;
}

int segments_cut(segment_list *segments, uint64_t address, uint64_t size,
                 void (*gone)(const struct segment *part))
{
    uint64_t end = end_of(address, size);
    size_t first = segments_from(segments, address), next = first;

    for (; size && next < segments->count && segments->items[next].address < end; next++) {
        struct segment part = part_of(segments->items[next], address, end);

        gone(&part);
    }
    if (next == first)
        return 0;
    struct segment head = part_of(segments->items[first], 0, address);
    struct segment tail = part_of(segments->items[next - 1], end, UINT64_MAX);
    memmove(&segments->items[first], &segments->items[next],
            (segments->count - next) * sizeof(head));
    segments->count -= next - first;
    if (head.size && segments_insert(segments, head))
        return -1;
    return tail.size ? segments_insert(segments, tail) : 0;
}

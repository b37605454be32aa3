#include "import/spans.h"

#include "base/error.h"
#include "base/sorted.h"

static uint64_t end_of(const struct span *span)
{
    return span->address + span->size;
}

/* The index of the first one that ends after the address, or the count. */
static size_t first_after(const struct spans *spans, uint64_t address)
{
    return array_count_leading(span, &spans->sorted, end_of(span) <= address);
}

static int apply(struct spans *spans, size_t index, const struct span_change *change)
{
    size_t after = spans->sorted.count - index - change->dropped_count;
    size_t count = index + change->added_count + after;

    if (count > MAX_SPANS)
        return fail("the snapshot has over %d segments on a device, which is more than is read",
                    MAX_SPANS);
    if (array_reserve(&spans->sorted, count))
        return -1;
    struct span *place = spans->sorted.items + index;
    memmove(place + change->added_count, place + change->dropped_count, after * sizeof(*place));
    memcpy(place, change->added, change->added_count * sizeof(*place));
    spans->sorted.count = count;
    return 1;
}

static bool joins(const struct span *left, const struct span *right)
{
    return left->is_expandable && right->is_expandable && end_of(left) == right->address;
}

int spans_add(struct spans *spans, struct span span, struct span_change *change)
{
    size_t index = first_after(spans, span.address);
    const struct span *items = spans->sorted.items;
    bool has_next = index < spans->sorted.count;

    *change = (struct span_change){.added_count = 1};
    if (end_of(&span) <= span.address || (has_next && items[index].address < end_of(&span)))
        return 0;
    if (has_next && joins(&span, &items[index])) {
        change->dropped[change->dropped_count++] = items[index];
        span.size += items[index].size;
    }
    if (index && joins(&items[index - 1], &span)) {
        change->dropped[change->dropped_count++] = items[--index];
        span.address = items[index].address;
        span.size += items[index].size;
    }
    change->added[0] = span;
    return apply(spans, index, change);
}

int spans_remove(struct spans *spans, struct span span, struct span_change *change)
{
    size_t index = first_after(spans, span.address);

    if (index == spans->sorted.count || end_of(&span) <= span.address)
        return 0;
    struct span whole = spans->sorted.items[index];
    if (whole.address > span.address || end_of(&whole) < end_of(&span))
        return 0;
    *change = (struct span_change){.dropped = {whole}, .dropped_count = 1};
    if (whole.address < span.address)
        change->added[change->added_count++] =
            (struct span){whole.address, span.address - whole.address, whole.is_expandable};
    if (end_of(&span) < end_of(&whole))
        change->added[change->added_count++] =
            (struct span){end_of(&span), end_of(&whole) - end_of(&span), whole.is_expandable};
    return apply(spans, index, change);
}

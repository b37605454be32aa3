#include "ledger/ranges.h"

#include "base/array.h"

struct range_stack {
    ARRAY(struct range) ranges;
};

void ranges_init(struct ranges *ranges)
{
    *ranges = (struct ranges){.stacks = MAP_OF(struct range_stack)};
}

void ranges_release(struct ranges *ranges)
{
    struct range_stack *stack;

    map_for_each (stack, &ranges->stacks)
        array_free(&stack->ranges);
    map_clear(&ranges->stacks);
}

int ranges_resume(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range range)
{
    struct range_stack *stack = map_ensure(&ranges->stacks, pack_pair(tid, source));

    return stack ? array_push(&stack->ranges, range) : -1;
}

int ranges_start(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range *range)
{
    range->id = source == MARK_MSTX ? ++ranges->mstx_count : 0;
    return ranges_resume(ranges, tid, source, *range);
}

int ranges_walk(const struct ranges *ranges,
                int (*visit)(void *context, uint32_t tid, enum mark_source source,
                             struct range range),
                void *context)
{
    const struct range_stack *stack;

    map_for_each (stack, &ranges->stacks)
        array_for_each (range, &stack->ranges)
            if (visit(context, (uint32_t)(map_key_of(stack) >> 32), (uint32_t)map_key_of(stack),
                      *range))
                return -1;
    return 0;
}

bool ranges_end(struct ranges *ranges, uint32_t tid, enum mark_source source, struct range *range)
{
    struct range_stack *stack = map_find(&ranges->stacks, pack_pair(tid, source));

    if (!stack || !stack->ranges.count)
        return false;
    *range = stack->ranges.items[--stack->ranges.count];
    if (!stack->ranges.count) {
        array_free(&stack->ranges);
        map_remove(&ranges->stacks, pack_pair(tid, source));
    }
    return true;
}

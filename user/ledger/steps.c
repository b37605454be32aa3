#include "ledger/steps.h"

#include "base/array.h"

#define STEP_MESSAGE "step start"

struct range_stack {
    ARRAY(struct range) ranges;
};

void steps_init(struct steps *steps)
{
    *steps = (struct steps){.open_ranges = MAP_OF(struct range_stack)};
}

void steps_release(struct steps *steps)
{
    struct range_stack *stack;

    map_for_each (stack, &steps->open_ranges)
        array_free(&stack->ranges);
    map_clear(&steps->open_ranges);
    steps->open.number = 0;
}

bool starts_step(const struct record *range_start)
{
    return range_start->mark.message && !strcmp(range_start->mark.message, STEP_MESSAGE);
}

int steps_start_range(struct steps *steps, const struct record *range_start, struct range *range)
{
    struct range_stack *stack = map_ensure(&steps->open_ranges, range_start->tid);

    *range = (struct range){
        .id = steps->range_count + 1,
        .step = starts_step(range_start) ? steps->count + 1 : 0,
    };
    if (!stack || array_push(&stack->ranges, *range))
        return -1;
    steps->range_count++;
    if (range->step)
        steps->open = (struct step){++steps->count, range_start->tid, range_start->time};
    return 0;
}

bool steps_end_range(struct steps *steps, uint32_t tid, struct range *range)
{
    struct range_stack *stack = map_find(&steps->open_ranges, tid);

    if (!stack || !stack->ranges.count)
        return false;
    *range = stack->ranges.items[--stack->ranges.count];
    if (range->step)
        steps->open.number = 0;
    if (!stack->ranges.count) {
        array_free(&stack->ranges);
        map_remove(&steps->open_ranges, tid);
    }
    return true;
}

void steps_abandon(struct steps *steps)
{
    struct range unwound;

    while (steps->open.number && steps_end_range(steps, steps->open.tid, &unwound))
        continue;
}

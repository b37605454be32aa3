#include "ledger/filter.h"

static bool list_allows(const uint32_t *items, size_t count, int64_t value)
{
    for (size_t i = 0; i < count; i++)
        if (items[i] == value)
            return true;
    return !count;
}

bool filter_has_process(const struct filter *filter, uint32_t pid, int32_t rank)
{
    return list_allows(filter->pids.items, filter->pids.count, pid) &&
           list_allows(filter->ranks.items, filter->ranks.count, rank);
}

bool filter_has_layer(const struct filter *filter, enum layer layer)
{
    return !filter->layers || filter->layers >> layer & 1;
}

bool filter_limits_time(const struct filter *filter)
{
    return filter->steps.spans.count || filter->from.text || filter->to.text;
}

void filter_free(struct filter *filter)
{
    array_free(&filter->pids);
    array_free(&filter->ranks);
    array_free(&filter->steps.spans);
}

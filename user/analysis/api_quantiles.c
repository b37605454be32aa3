#include "analysis/api_quantiles.h"

/* Each doubling has 1 << PRECISION buckets. */
#define PRECISION 5

static uint32_t bucket_of(uint64_t value)
{
    unsigned shift = 63 - PRECISION - (unsigned)__builtin_clzll(value | 1 << PRECISION);

    return (shift << PRECISION) + (uint32_t)(value >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
    unsigned shift = MAX(bucket >> PRECISION, 1) - 1;

    return ((uint64_t)(bucket - (shift << PRECISION)) << shift) + (UINT64_C(1) << shift) / 2;
}

void api_quantiles_init(struct api_quantiles *quantiles)
{
    quantiles->counts = MAP_OF(uint64_t);
}

void api_quantiles_free(struct api_quantiles *quantiles)
{
    map_clear(&quantiles->counts);
}

int api_quantiles_add(struct api_quantiles *quantiles, uint32_t series, uint64_t value)
{
    uint64_t *count = map_ensure(&quantiles->counts, pack_pair(series, bucket_of(value)));

    if (!count)
        return -1;
    ++*count;
    return 0;
}

uint64_t api_quantile(const struct api_quantiles *quantiles, const struct api_series *series,
                      unsigned percent)
{
    uint64_t rank = (series->count * percent + 99) / 100, seen = 0;

    for (uint32_t bucket = bucket_of(series->least); rank < series->count; bucket++) {
        const uint64_t *count = map_find(&quantiles->counts, pack_pair(series->id, bucket));

        seen += count ? *count : 0;
        if (seen >= rank)
            return MIN(MAX(middle_of(bucket), series->least), series->most);
    }
    return series->most;
}

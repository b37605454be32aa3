/* Quantiles of many series of durations, in memory that does not grow with their length. */
#pragma once

#include "base/map.h"

struct api_quantiles {
    struct map counts; /* by series and bucket; only those in use */
};

void api_quantiles_init(struct api_quantiles *quantiles);
void api_quantiles_free(struct api_quantiles *quantiles);
int api_quantiles_add(struct api_quantiles *quantiles, uint32_t series, uint64_t value);

/* A series, which must have values. */
struct api_series {
    uint32_t id;
    uint64_t count, least, most;
};

/* The value at rank ceil(count * percent / 100), to within one part in 64. */
uint64_t api_quantile(const struct api_quantiles *quantiles, const struct api_series *series,
                      unsigned percent);

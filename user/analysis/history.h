/* A site's live bytes as each step, or tick of time, ended. It thins itself, so it stays small. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#define HISTORY_POINTS 64

/* The least and the most among the samples that a point stands for. */
struct history_point {
    uint64_t low, high;
    uint64_t low_blocks;
};

/* All zeroes is an empty one. */
struct history {
    uint64_t samples;
    uint8_t thinnings;                  /* each halved the number of points */
    ARRAY(struct history_point) stored; /* the points after these are like the last */
};

/* Adds samples of one level until there are `samples` in all. */
int history_extend(struct history *history, uint64_t samples, uint64_t bytes, uint64_t blocks);

/* Joins every 2^halvings samples into one, and keeps at most `limit` of those. */
void history_coarsen(struct history *history, unsigned halvings, uint64_t limit);

/* Samples to a point. The last point can have fewer. */
static inline uint64_t history_stride(const struct history *history)
{
    return UINT64_C(1) << history->thinnings;
}

/* At most HISTORY_POINTS. */
static inline size_t history_length(const struct history *history)
{
    return history->samples ? ((history->samples - 1) >> history->thinnings) + 1 : 0;
}

struct history_point history_at(const struct history *history, size_t index);
void history_free(struct history *history);

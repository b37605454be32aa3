#include "analysis/history.h"

struct history_point history_at(const struct history *history, size_t index)
{
    size_t stored = history->stored.count;

    return stored ? history->stored.items[MIN(index, stored - 1)] : (struct history_point){0};
}

static struct history_point merge(struct history_point a, struct history_point b)
{
    return (struct history_point){MIN(a.low, b.low), MAX(a.high, b.high),
                                  MIN(a.low_blocks, b.low_blocks)};
}

static void thin(struct history *history)
{
    size_t stored = history->stored.count;
    size_t kept = MIN(MIN(stored / 2 + 1, stored), howmany(history_length(history), 2));

    for (size_t i = 0; i < kept; i++)
        history->stored.items[i] =
            merge(history_at(history, 2 * i), history_at(history, 2 * i + 1));
    history->stored.count = kept;
    history->thinnings++;
}

/* Sets a point that has no stored one after it. */
static int set_last(struct history *history, size_t index, struct history_point point)
{
    struct history_point present = history_at(history, index);

    if (!memcmp(&present, &point, sizeof(point)))
        return 0;
    while (history->stored.count <= index)
        if (array_push(&history->stored, present))
            return -1;
    history->stored.items[index] = point;
    return 0;
}

int history_extend(struct history *history, uint64_t samples, uint64_t bytes, uint64_t blocks)
{
    struct history_point level = {bytes, bytes, blocks};

    if (samples <= history->samples)
        return 0;
    while ((samples - 1) >> history->thinnings >= HISTORY_POINTS)
        thin(history);

    size_t length = history_length(history);
    if (history->samples % history_stride(history) &&
        set_last(history, length - 1, merge(history_at(history, length - 1), level)))
        return -1;
    history->samples = samples;
    return history_length(history) > length ? set_last(history, length, level) : 0;
}

void history_coarsen(struct history *history, unsigned halvings, uint64_t limit)
{
    while (history->thinnings < halvings)
        thin(history);
    history->thinnings -= halvings;
    history->samples = MIN(history->samples >> halvings, limit);
    history->stored.count = MIN(history->stored.count, history_length(history));
}

void history_free(struct history *history)
{
    array_free(&history->stored);
}

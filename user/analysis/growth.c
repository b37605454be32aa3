#include "analysis/growth.h"

#include "base/sorted.h"

#include <math.h>

#define MIN_RISES 4
#define MIN_LATE_RISES 3 /* in the later half, unless they are evenly spaced */
#define MIN_SHARE 8      /* growth must cover an eighth of the run */

struct curve {
    size_t length, closing; /* the first point of the teardown */
    uint64_t level[HISTORY_POINTS], floor[HISTORY_POINTS];
    size_t rise_at[HISTORY_POINTS], rises, falls;
};

static void draw(struct curve *curve, const struct history *history, size_t length, size_t closing,
                 bool of_blocks)
{
    *curve = (struct curve){.length = length, .closing = closing};
    for (size_t i = 0; i < length; i++) {
        struct history_point point = history_at(history, i);
        uint64_t level = of_blocks ? point.low_blocks : point.low;
        uint64_t before = i ? curve->level[i - 1] : 0;

        curve->level[i] = i >= closing ? MAX(level, before) : level;
        curve->falls += curve->level[i] < before;
    }
    for (size_t i = length; i--;)
        curve->floor[i] = MIN(curve->level[i], i + 1 < length ? curve->floor[i + 1] : UINT64_MAX);
    for (size_t i = 1; i < length; i++)
        if (curve->floor[i] > curve->floor[i - 1])
            curve->rise_at[curve->rises++] = i;
}

/* The point that lies `part` of `parts` along the way from just before the first rise. */
static size_t along(const struct curve *curve, size_t part, size_t parts)
{
    size_t start = curve->rise_at[0] - 1;

    return start + ((curve->length - 1 - start) * part + parts / 2) / parts;
}

static size_t rises_within(const struct curve *curve, size_t after, size_t last)
{
    size_t count = 0;

    for (size_t i = 0; i < curve->rises; i++)
        count += curve->rise_at[i] > after && curve->rise_at[i] <= last;
    return count;
}

struct gaps {
    size_t shortest, longest;
};

/* Between the rises from the one with this index on. */
static struct gaps gaps_from(const struct curve *curve, size_t first)
{
    struct gaps gaps = {SIZE_MAX, 0};

    for (size_t i = first + 1; i < curve->rises; i++) {
        size_t gap = curve->rise_at[i] - curve->rise_at[i - 1];

        gaps = (struct gaps){MIN(gaps.shortest, gap), MAX(gaps.longest, gap)};
    }
    return gaps.longest ? gaps : (struct gaps){1, 1};
}

/* The last rises come like clockwork, give or take the point that thinning can add. */
static bool is_regular(const struct curve *curve)
{
    struct gaps gaps = gaps_from(curve, curve->rises - MIN_RISES);

    return gaps.longest - gaps.shortest <= (gaps.shortest > 2);
}

/* The pause since the last rise is longer than the earlier pauses make likely. */
static bool has_stopped(const struct curve *curve)
{
    struct gaps gaps = gaps_from(curve, 0);
    size_t last = curve->rise_at[curve->rises - 1], end = MIN(curve->length - 1, curve->closing);

    return end > last && end - last > 2 * gaps.longest + 2 * (gaps.longest - gaps.shortest);
}

/* The last third grew by less than half as much as the others did, and not by chance. */
static bool is_levelling_off(const struct curve *curve, bool of_blocks)
{
    size_t marks[] = {along(curve, 0, 3), along(curve, 1, 3), along(curve, 2, 3),
                      along(curve, 3, 3)};
    double gain[3];

    for (size_t i = 0; i < 3; i++)
        gain[i] = (double)(curve->floor[marks[i + 1]] - curve->floor[marks[i]]);
    double earlier = (gain[0] + gain[1]) / 2;
    bool is_steady = gain[2] >= 0.75 * gain[1] &&
                     (rises_within(curve, marks[2], marks[3]) >= MIN_RISES || is_regular(curve));
    bool is_chance = of_blocks && earlier - gain[2] < 2 * sqrt(earlier / 2 + gain[2]);
    return gain[2] < earlier / 2 && !is_steady && !is_chance;
}

/* The last tooth of a saw, or a swing, also lifts the floor. A rare spike must not hide a leak. */
static bool outgrows_its_swings(const struct curve *curve, bool of_blocks)
{
    size_t end = curve->length - 1;
    uint64_t swings[HISTORY_POINTS];

    if (!of_blocks && curve->falls > curve->rises / 8)
        return false;
    for (size_t i = 0; i <= end; i++)
        swings[i] = curve->level[i] - curve->floor[i];
    qsort(swings, curve->length, sizeof(*swings), compare_uint64);
    if ((curve->floor[end] - curve->floor[end / 3]) / 2 >= swings[end])
        return true;
    for (size_t third = 0; third < 3; third++) {
        size_t from = end * third / 3, to = end * (third + 1) / 3;

        if (rises_within(curve, from, to) < 2 ||
            (curve->floor[to] - curve->floor[from]) / 2 <= swings[end * 2 / 3])
            return false;
    }
    return of_blocks;
}

static enum trend trend_of(const struct curve *curve, bool of_blocks)
{
    if (!curve->rises || has_stopped(curve) || !outgrows_its_swings(curve, of_blocks))
        return TREND_LEVEL;
    if (curve->rises < MIN_RISES)
        return TREND_YOUNG;
    if (is_levelling_off(curve, of_blocks))
        return TREND_LEVEL;
    if (rises_within(curve, along(curve, 1, 2), curve->length) < MIN_LATE_RISES &&
        !is_regular(curve))
        return TREND_YOUNG;
    return curve->length - curve->rise_at[0] < curve->length / MIN_SHARE ? TREND_RECENT
                                                                         : TREND_GROWING;
}

/* From rise to rise, without the warm-up and the last point, which may be of half a step. */
static double slope_of(const struct curve *bytes)
{
    size_t first = 0, last = bytes->rises ? bytes->rises - 1 : 0;

    if (!last)
        return 0;
    if (last > 1 && bytes->rise_at[last] == bytes->length - 1)
        last--;
    while (first + 2 < last && bytes->rise_at[first + 1] <= along(bytes, 1, 4))
        first++;
    size_t from = bytes->rise_at[first], to = bytes->rise_at[last];
    return (double)(bytes->floor[to] - bytes->floor[from]) / (double)(to - from);
}

struct growth growth_of(const struct history *history, const struct timeline *timeline,
                        uint64_t until)
{
    uint64_t stride = history_stride(history);
    size_t length = MIN(history_length(history), howmany(until, stride));
    size_t closing = MIN(timeline->closing_from / stride, length);
    struct curve blocks, bytes;

    if (!history->stored.count || length < 2)
        return (struct growth){TREND_LEVEL};
    draw(&blocks, history, length, closing, true);
    draw(&bytes, history, length, closing, false);

    /* Counts are free of the noise of varying sizes, so they decide whenever they have moved. */
    bool in_size = rises_within(&blocks, length / 2, length) < 2 && bytes.rises > blocks.rises;
    const struct curve *curve = in_size ? &bytes : &blocks;
    if (!curve->rises || !bytes.rises)
        return (struct growth){TREND_LEVEL};

    size_t first = curve->rise_at[0], last = curve->rise_at[curve->rises - 1];
    return (struct growth){
        .trend = trend_of(curve, !in_size),
        .in_size = in_size,
        .rises = (unsigned)curve->rises,
        .from = first * stride,
        .to = last * stride,
        .bytes_before = bytes.floor[first - 1],
        .bytes_after = bytes.floor[length - 1],
        .blocks = blocks.floor[length - 1] - blocks.floor[0],
        .bytes_per_sample = slope_of(&bytes) / (double)stride,
        .samples_per_rise = (double)((last - first) * stride) / (double)MAX(curve->rises - 1, 1),
    };
}

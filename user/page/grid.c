#include "page/grid.h"

#include "analysis/oom.h"
#include "analysis/replay.h"
#include "base/sorted.h"

#define MOST_PERIODS 2000
#define MOST_STEPS 500
#define MOST_PEAKS 32

uint64_t page_start(const struct summary *summary)
{
    return MIN(summary->options.filter.from.time, page_end(summary));
}

uint64_t page_end(const struct summary *summary)
{
    return replay_end_time(summary);
}

uint64_t grid_tick(const struct grid *grid, uint64_t time)
{
    if (time < grid->summary->options.filter.from.time)
        return 0;
    if (!grid->instants.count)
        return time;
    size_t passed = array_count_leading(instant, &grid->instants, *instant <= time);
    uint64_t latest = grid->instants.items[MAX(passed, 1) - 1];
    return latest + (time > latest);
}

bool grid_can_thin(const struct grid *grid)
{
    return !grid->thinnings || grid->instants.count > 2;
}

static int add(struct grid *grid, uint64_t time)
{
    bool is_inside = time >= page_start(grid->summary) && time <= page_end(grid->summary);

    return is_inside ? array_push(&grid->instants, time) : 0;
}

/* Each thinning doubles the stride of a list, and drops a list that is shorter than that. */
static bool survives(const struct grid *grid, uint64_t number, unsigned spared_thinnings)
{
    return (unsigned)__builtin_ctzll(number) + spared_thinnings + 1 >= grid->thinnings;
}

static int add_periods(struct grid *grid)
{
    uint64_t start = page_start(grid->summary), end = page_end(grid->summary), period = 1;

    for (unsigned i = 0; (end - start) / period > MOST_PERIODS; i++)
        period = i % 3 == 1 ? period / 2 * 5 : period * 2;
    for (uint64_t i = 1; i <= (end - start) / period; i++)
        if (survives(grid, i, 0) && add(grid, (start / period + i) * period))
            return -1;
    return 0;
}

static int add_steps(struct grid *grid)
{
    const struct step_table *longest = NULL;

    array_for_each (book, &grid->summary->books)
        if (!steps_are_windows(&(*book)->process->steps) &&
            (!longest || (*book)->steps.rows.count > longest->rows.count))
            longest = &(*book)->steps;
    size_t count = longest ? longest->rows.count : 0, stride = count / MOST_STEPS + 1;
    unsigned spared = count < MOST_STEPS / 8 ? 4 : 1;
    for (size_t i = 0; i < count; i += stride)
        if (survives(grid, i / stride + 1, spared) && add(grid, longest->rows.items[i].start))
            return -1;
    return 0;
}

static int add_peaks_and_ooms(struct grid *grid)
{
    const struct summary *summary = grid->summary;
    const struct post_mortems *ooms = summary_ooms(summary);

    for (size_t i = 0; i < MIN(summary->books.count, MOST_PEAKS); i++)
        if (survives(grid, i + 1, 6) && add(grid, summary->books.items[i]->peak_time))
            return -1;
    if (ooms->kept.count && survives(grid, 1, 10))
        return add(grid, array_last(&ooms->kept)->request.failed_at);
    return 0;
}

int grid_thin(struct grid *grid)
{
    size_t kept = 0;

    grid->thinnings++;
    grid->instants.count = 0;
    if (add(grid, page_start(grid->summary)) || add(grid, page_end(grid->summary)) ||
        add_periods(grid) || add_steps(grid) || add_peaks_and_ooms(grid))
        return -1;
    array_sort(&grid->instants, compare_uint64);
    array_for_each (time, &grid->instants)
        if (!kept || *time != grid->instants.items[kept - 1])
            grid->instants.items[kept++] = *time;
    grid->instants.count = kept;
    return 0;
}

void grid_free(struct grid *grid)
{
    array_free(&grid->instants);
}

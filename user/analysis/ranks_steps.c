/* A rank that was watched for longer has had longer to grow, so peaks are taken over like steps. */
#include "analysis/ranks.h"

struct window {
    int64_t first, last;
};

static const struct window every_step = {INT64_MIN, INT64_MAX - 1};

static int64_t steps_of(const struct rank *rank)
{
    return steps_count(&rank->book->process->steps);
}

/* The longest overlaps most of the others. */
static const struct process *choose_reference(const struct rank *ranks, size_t count)
{
    const struct rank *best = ranks;

    for (const struct rank *rank = ranks; rank < ranks + count; rank++)
        if ((COMPARE(steps_of(rank), steps_of(best))
                 ?: COMPARE(best->book->process->attached_late,
                            rank->book->process->attached_late)) > 0)
            best = rank;
    return best->book->process;
}

/* A rank that died early, or came very late, does not narrow it for the rest. */
static struct window common_steps(const struct rank *ranks, size_t count, int64_t most_steps)
{
    struct window window = every_step;

    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        if (!rank->lineup.basis || steps_of(rank) * 4 < most_steps)
            continue;
        window.first = MAX(window.first, rank->lineup.shift + rank->lineup.first_row);
        window.last = MIN(window.last, rank->lineup.shift + steps_of(rank));
    }
    return window;
}

/* Ranks that were attached at different steps have missed different blocks, so only a rise counts.
 */
static uint64_t peak_within(const struct rank *rank, struct window window, bool as_rise)
{
    const struct step_table *table = &rank->book->steps;
    uint64_t base = UINT64_MAX, peak = 0, level = table->live_bytes;

    array_for_each (row, &table->rows) {
        if (row->step + rank->lineup.shift > window.last) {
            level = row->live_before;
            break;
        }
        if (row->step + rank->lineup.shift < window.first)
            continue;
        base = base == UINT64_MAX ? row->live_before : base;
        peak = MAX(peak, row->peak);
    }
    if (base == UINT64_MAX)
        return as_rise ? 0 : level;
    return as_rise ? peak - base : peak;
}

static void measure(struct rank *ranks, size_t count, struct window window, int64_t origin)
{
    /* Ranks that one tracer saw can still differ by a step. */
    bool starts_differ = false, ends_differ = false;

    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        starts_differ |= rank->lineup.basis && rank->lineup.shift > origin + 1 &&
                         rank->lineup.shift < window.first;
        ends_differ |= rank->lineup.basis && rank->lineup.shift + steps_of(rank) > window.last + 1;
    }
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        rank->first_step = rank->lineup.basis ? (uint64_t)(rank->lineup.shift + 1 - origin) : 0;
        if (!starts_differ && !ends_differ)
            continue;
        rank->compared_from = (uint64_t)(window.first - origin);
        rank->compared_to = (uint64_t)(window.last - origin);
        rank->compared_as_rise = starts_differ;
        rank->is_left_out = !rank->lineup.basis || rank->lineup.shift >= window.last ||
                            rank->lineup.shift + steps_of(rank) < window.first;
        rank->compared_peak = peak_within(rank, window, starts_differ);
    }
}

int ranks_line_up(struct rank *ranks, size_t count)
{
    struct lineup_reference reference = {choose_reference(ranks, count), MAP_OF(int64_t)};
    int64_t origin = 0;
    int result = 0;

    for (struct rank *rank = ranks; rank < ranks + count && !result; rank++) {
        rank->compared_peak = rank->book->peak_bytes;
        result = lineup_find(&reference, rank->book->process, &rank->lineup);
        origin = MIN(origin, rank->lineup.shift);
    }
    map_clear(&reference.skews);
    struct window window = common_steps(ranks, count, steps_count(&reference.process->steps));
    /* With --steps, --from or --to, the user has chosen what to compare. */
    if (window.first > window.last || ranks->book->only_chosen_steps)
        window = every_step;
    measure(ranks, count, window, origin);
    return result;
}

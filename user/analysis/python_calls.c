#include "analysis/python_calls.h"

/* Fewer may be only a warm-up loop and the main one. */
#define MIN_TRUSTED_ENTRIES 3

struct calling_thread {
    bool inside;
    uint64_t callers;
    uint32_t line;
    bool opened, left_opening_line; /* in this call */
};

struct spot {
    uint32_t line;
    uint64_t order, count;
};

void python_calls_init(struct python_calls *calls)
{
    *calls = (struct python_calls){
        .threads = MAP_OF(struct calling_thread),
        .spots = MAP_OF(struct spot),
        .line_visits = MAP_OF(uint64_t),
    };
}

void python_calls_free(struct python_calls *calls)
{
    map_clear(&calls->threads);
    map_clear(&calls->spots);
    map_clear(&calls->line_visits);
}

static bool enters(struct calling_thread *thread, const struct sighting *sighting)
{
    if (thread->inside && thread->callers == sighting->callers)
        return false;
    *thread = (struct calling_thread){.inside = true, .callers = sighting->callers};
    return true;
}

/* Samples are left out here: they land on some calls and lines and not on others. */
int python_calls_learn(struct python_calls *calls, const struct record *record,
                       const struct sighting *sighting)
{
    if (record->kind == RECORD_PYTHON_SAMPLE || sighting->where == WHEREABOUTS_UNKNOWN)
        return 0;
    if (sighting->where == OUTSIDE_FUNCTION) {
        map_remove(&calls->threads, record->tid);
        return 0;
    }
    struct calling_thread *thread = map_ensure(&calls->threads, record->tid);
    struct spot *spot = map_ensure(&calls->spots, sighting->spot);
    uint64_t *visits = map_ensure(&calls->line_visits, sighting->line);
    if (!thread || !spot || !visits)
        return -1;
    calls->entries += enters(thread, sighting);
    *visits += thread->line != sighting->line;
    thread->line = sighting->line;
    if (!spot->count++)
        *spot = (struct spot){sighting->line, calls->spots.count, 1};
    return 0;
}

/* So it is if some line ran just once for each entry that was seen. */
static bool every_entry_was_seen(const struct python_calls *calls)
{
    const uint64_t *visits;

    map_for_each (visits, &calls->line_visits)
        if (*visits == calls->entries && calls->entries >= MIN_TRUSTED_ENTRIES)
            return true;
    return false;
}

static bool comes_before(const struct spot *a, const struct spot *b)
{
    return (COMPARE(a->line, b->line) ?: COMPARE(a->order, b->order)) < 0;
}

/* A line that ran only in the first call, to set something up, does not count. */
static bool has_other_lines(const struct python_calls *calls, uint32_t line)
{
    const uint64_t *visits;

    map_for_each (visits, &calls->line_visits)
        if (map_key_of(visits) != line && *visits > 1)
            return true;
    return false;
}

void python_calls_choose_opening(struct python_calls *calls)
{
    const struct spot *spot, *opening = NULL;

    map_clear(&calls->threads);
    map_for_each (spot, &calls->spots)
        if (spot->count > 1 && (!opening || comes_before(spot, opening)))
            opening = spot;
    if (!opening || every_entry_was_seen(calls))
        return;
    calls->has_opening = true;
    calls->opening = map_key_of(opening);
    calls->has_other_lines = has_other_lines(calls, opening->line);
}

/* If other lines are seen at all, a repeat without one in between is a loop within the line. */
static bool opens_again(const struct python_calls *calls, struct calling_thread *thread,
                        const struct sighting *sighting)
{
    if (sighting->spot != calls->opening) {
        thread->left_opening_line |= sighting->line != thread->line;
        return false;
    }
    bool again = thread->opened && (thread->left_opening_line || !calls->has_other_lines);
    thread->opened = true;
    thread->left_opening_line = false;
    thread->line = sighting->line;
    return again;
}

int python_calls_cut(struct python_calls *calls, const struct record *record,
                     const struct sighting *sighting, uint64_t position, struct step_plan *plan)
{
    struct cut cut = {position, record->time, record->tid, sighting->where == INSIDE_FUNCTION};

    if (sighting->where == WHEREABOUTS_UNKNOWN)
        return 0;
    if (sighting->where == OUTSIDE_FUNCTION) {
        bool ends_step = record->tid == calls->step_tid && map_find(&calls->threads, record->tid);

        map_remove(&calls->threads, record->tid);
        return ends_step ? step_plan_add_cut(plan, cut) : 0;
    }
    struct calling_thread *thread = map_ensure(&calls->threads, record->tid);
    if (!thread)
        return -1;
    bool is_new = enters(thread, sighting);
    if (calls->has_opening && record->kind != RECORD_PYTHON_SAMPLE)
        is_new |= opens_again(calls, thread, sighting);
    if (!is_new)
        return 0;
    calls->step_tid = record->tid;
    return step_plan_add_cut(plan, cut);
}

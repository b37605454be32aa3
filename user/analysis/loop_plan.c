#include "analysis/loop_plan.h"

#include "analysis/loop_rhythm.h"
#include "analysis/verdict.h"

/* A start-up mostly allocates, and a main loop frees as well. */
#define FREE_WEIGHT 8
#define MAIN_THREAD_WEIGHT 8
#define MIN_SHARE_OF_PROCESS 0.2
#define MIN_SHARE_OF_LOOP 0.7
#define MAX_INNER_TURNS 128

/* A site that comes round regularly. */
struct beat {
    const struct loop_site *site;
    uint64_t turns;
    bool each_allocation;
};

struct beats {
    ARRAY(struct beat) list;
};

/* Beats with about the same number of turns: the body of one loop, or a periodic chore. */
struct level {
    const struct beat *first; /* to come in a turn */
    bool encloses, steady;
};

struct levels {
    ARRAY(struct level) list; /* outermost first */
};

static double activity_between(struct thread_clock from, struct thread_clock to)
{
    return (double)(to.allocations - from.allocations) +
           FREE_WEIGHT * (double)(to.frees - from.frees);
}

static double activity_of(const struct loop_site *site)
{
    return activity_between(site->first, site->last);
}

static double activity_of_process(const struct loop_evidence *evidence)
{
    const struct loop_thread *thread;
    double sum = 0;

    map_for_each (thread, &evidence->threads)
        sum += activity_between((struct thread_clock){0}, thread->at_last_allocation);
    return sum;
}

static int list_beats(const struct loop_evidence *evidence, struct beats *beats)
{
    array_for_each (site, &evidence->sites) {
        if (site_runs_in_rhythm(evidence, site) &&
            array_push(&beats->list, (struct beat){site, site->runs}))
            return -1;
        if (site_only_grows(site) &&
            array_push(&beats->list, (struct beat){site, site->allocations, true}))
            return -1;
    }
    return 0;
}

static bool is_start_up(const struct loop_evidence *evidence, const struct loop_site *site)
{
    const struct loop_thread *thread = map_find(&evidence->threads, site->tid);

    return activity_between(site->last, thread->at_last_allocation) > activity_of(site);
}

/* The site whose loop spans most of what the process did, or NULL if none spans much. */
static const struct loop_site *busiest_site(const struct loop_evidence *evidence,
                                            const struct beats *beats, uint32_t main_tid)
{
    double most = MIN_SHARE_OF_PROCESS * activity_of_process(evidence);
    const struct loop_site *busiest = NULL;

    array_for_each (beat, &beats->list) {
        const struct loop_site *site = beat->site;
        double weight = activity_of(site) * (site->tid == main_tid ? MAIN_THREAD_WEIGHT : 1);

        if (weight > most && !is_start_up(evidence, site)) {
            most = weight;
            busiest = site;
        }
    }
    return busiest;
}

static bool shares_loop(const struct loop_site *site, const struct loop_site *busiest)
{
    return site->tid == busiest->tid && site->first.allocations <= busiest->last.allocations &&
           site->last.allocations >= busiest->first.allocations &&
           activity_of(site) >= MIN_SHARE_OF_LOOP * activity_of(busiest);
}

static int compare_beats(const void *left, const void *right)
{
    const struct beat *a = left, *b = right;

    return COMPARE(a->turns, b->turns) ?: COMPARE(a->site, b->site);
}

static void keep_loop_of(struct beats *beats, const struct loop_site *busiest)
{
    size_t kept = 0;

    array_for_each (beat, &beats->list)
        if (shares_loop(beat->site, busiest))
            beats->list.items[kept++] = *beat;
    beats->list.count = kept;
    array_sort(&beats->list, compare_beats);
}

/* The recording can begin and end in mid-turn, so the sites of one body differ by a turn or two. */
static int list_levels(const struct beats *beats, struct levels *levels)
{
    uint64_t fewest = 0;

    array_for_each (beat, &beats->list) {
        if (!levels->list.count || beat->turns > fewest + 2) {
            fewest = beat->turns;
            if (array_push(&levels->list, (struct level){beat}))
                return -1;
        }
        struct level *level = array_last(&levels->list);
        if (beat->site->first.allocations < level->first->site->first.allocations)
            level->first = beat;
        level->encloses |= !beat->each_allocation && site_encloses_gap(beat->site);
        level->steady |= beat->each_allocation || site_is_steady(beat->site);
    }
    return 0;
}

/* People log and evaluate every 10 or 100 steps, and models seldom have that many layers. */
static bool comes_at_round_interval(const struct level *outer, const struct level *inner)
{
    static const uint64_t intervals[] = {10, 20, 25, 50, 100};
    uint64_t outer_turns = outer->first->turns, inner_turns = inner->first->turns;

    if (inner->steady && !outer->steady)
        return false;
    for (size_t i = 0; i < COUNT_OF(intervals); i++)
        if (inner_turns + intervals[i] >= outer_turns * intervals[i] &&
            inner_turns <= (outer_turns + 1) * intervals[i])
            return true;
    return false;
}

/* By order alone, a chore among steps looks just like a step around layers. */
static bool is_chore(const struct level *level, const struct level *innermost)
{
    if (level == innermost || level->encloses)
        return false;
    if (level[1].first->turns > MAX_INNER_TURNS * level->first->turns ||
        (level[1].encloses && level + 1 < innermost))
        return true;
    for (const struct level *inner = level + 1; inner <= innermost; inner++)
        if (comes_at_round_interval(level, inner))
            return true;
    return false;
}

/* Sites that came round with the loop, in rhythm or not, are part of its last turn. */
static uint64_t last_position_of_loop(const struct loop_evidence *evidence,
                                      const struct loop_site *anchor)
{
    uint64_t position = anchor->last_position;

    array_for_each (site, &evidence->sites)
        if (site->runs > 1 && shares_loop(site, anchor))
            position = MAX(position, site->last_position);
    return position;
}

static void plan_by_level(const struct loop_evidence *evidence, const struct levels *levels,
                          struct step_plan *plan)
{
    const struct level *level = levels->list.items;

    while (is_chore(level, array_last(&levels->list)))
        level++;
    const struct loop_site *site = level->first->site;
    plan->count = level->first->turns;
    plan->anchor = (struct loop_anchor){
        .tid = site->tid,
        .stack = site->stack,
        .each_allocation = level->first->each_allocation,
        .trailing_frees = site->frees_before_run,
        .last_position = last_position_of_loop(evidence, site),
    };
}

void loop_plan_by_anchor(const struct loop_evidence *evidence, struct step_plan *plan)
{
    struct loop_anchor *anchor = &plan->anchor;

    anchor->last_position = UINT64_MAX;
    array_for_each (site, &evidence->sites) {
        if (site->tid != anchor->tid || site->stack != anchor->stack)
            continue;
        plan->count = anchor->each_allocation ? site->allocations : site->runs;
        anchor->trailing_frees = site->frees_before_run;
        anchor->last_position = last_position_of_loop(evidence, site);
    }
}

bool loop_is_passing(const struct loop_evidence *evidence, const struct step_plan *plan)
{
    uint64_t span = 0;

    array_for_each (site, &evidence->sites) {
        if (!site->is_heap)
            return false;
        if (site->tid == plan->anchor.tid && site->stack == plan->anchor.stack)
            span = site->last_time - site->first_time;
    }
    return span < MIN_JUDGED_NS;
}

int loop_plan(const struct loop_evidence *evidence, uint32_t main_tid, struct step_plan *plan)
{
    struct beats beats = {0};
    struct levels levels = {0};
    int result = list_beats(evidence, &beats);
    const struct loop_site *busiest = result ? NULL : busiest_site(evidence, &beats, main_tid);

    if (busiest) {
        keep_loop_of(&beats, busiest);
        result = list_levels(&beats, &levels);
    }
    if (!result && levels.list.count)
        plan_by_level(evidence, &levels, plan);
    array_free(&levels.list);
    array_free(&beats.list);
    return result;
}

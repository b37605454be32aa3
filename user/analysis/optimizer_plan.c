/* Groups optimizer calls into iterations. */
#include "analysis/optimizer_steps.h"

/* Going from one optimizer to the next takes less, and a forward and backward pass more. */
#define WORK_NS NS_PER_MS
#define MAX_OPTIMIZERS 32

/* How to tell that the job worked between two calls. */
enum work_sign {
    WORK_IS_SEEN,    /* by allocations and ranges */
    WORK_TAKES_TIME, /* a memory pool hides the allocations */
    WORK_IS_ASSUMED, /* too many calls come back to back to be one iteration's */
};

/* The calls with one label and stack. */
struct optimizer {
    uint64_t first, last;
    uint64_t iteration; /* the latest that it was in */
};

/* Goes through the calls in order, with the one before and the one after in sight. */
struct walk {
    struct spool_cursor cursor;
    bool skips_nested, has_next;
    uint64_t number; /* of `call`, from 1 */
    struct optimizer_call previous, call, next;
};

struct grouping {
    struct map optimizers; /* by key */
    enum work_sign sign;
    bool has_ends; /* without them, an optimizer's own allocations look like work */
    uint64_t iteration;
};

/* Without ends every call seems nested. A wrapped one then counts as a second optimizer. */
static struct walk walk_of(const struct optimizer_evidence *evidence, bool has_ends)
{
    return (struct walk){{&evidence->calls}, .skips_nested = has_ends};
}

static int look_ahead(struct walk *walk)
{
    int found;

    do
        found = spool_next(&walk->cursor, &walk->next);
    while (found > 0 && walk->skips_nested && walk->next.nested);
    walk->has_next = found > 0;
    return found < 0 ? -1 : 0;
}

/* Gives 1 at another call, 0 if it stays at the last one, or -1. */
static int walk_on(struct walk *walk)
{
    if (!walk->number && look_ahead(walk))
        return -1;
    if (!walk->has_next)
        return 0;
    walk->number++;
    walk->previous = walk->call;
    walk->call = walk->next;
    return look_ahead(walk) ?: 1;
}

static bool comes_after_pause(const struct walk *at)
{
    return at->call.start.time >= MAX(at->previous.start.time, at->previous.end.time) + WORK_NS;
}

/* A pause alone is weak evidence, since the thread may only have been descheduled. */
static enum work_sign choose_work_sign(uint64_t calls, uint64_t after_work, uint64_t after_pause)
{
    if (calls > MAX_OPTIMIZERS * (after_work + after_pause + 1))
        return WORK_IS_ASSUMED;
    return after_pause > after_work ? WORK_TAKES_TIME : WORK_IS_SEEN;
}

static int study_calls(const struct optimizer_evidence *evidence, struct grouping *grouping)
{
    struct walk at = walk_of(evidence, grouping->has_ends);
    uint64_t after_work = 0, after_pause = 0;
    int found;

    while ((found = walk_on(&at)) > 0) {
        struct optimizer *optimizer = map_ensure(&grouping->optimizers, at.call.key);

        if (!optimizer)
            return -1;
        optimizer->first = optimizer->first ?: at.number;
        optimizer->last = at.number;
        if (at.number == 1)
            continue;
        after_work += at.call.after_work;
        after_pause += !at.call.after_work && comes_after_pause(&at);
    }
    grouping->sign = choose_work_sign(at.number, after_work, after_pause);
    return found;
}

static bool follows_work(const struct grouping *grouping, const struct walk *at)
{
    if (grouping->sign == WORK_IS_ASSUMED || at->call.after_work)
        return true;
    return grouping->sign == WORK_TAKES_TIME && comes_after_pause(at);
}

/* One optimizer, stepped from two lines of a loop: the same work comes before or after both. */
static bool repeats_work(const struct grouping *grouping, const struct walk *at)
{
    return grouping->has_ends && at->call.lead && at->call.label == at->previous.label &&
           (at->call.lead == at->previous.lead || (at->has_next && at->call.lead == at->next.lead));
}

/* Such as the main loop after a warm-up loop. Another kind of optimizer that runs once is not. */
static bool takes_over(const struct grouping *grouping, const struct walk *at)
{
    const struct optimizer *old = map_find(&grouping->optimizers, at->previous.key);
    const struct optimizer *new = map_find(&grouping->optimizers, at->call.key);

    return old->last < new->first &&
           (at->call.label == at->previous.label || new->last > new->first);
}

static bool starts_iteration(struct grouping *grouping, const struct walk *at)
{
    struct optimizer *optimizer = map_find(&grouping->optimizers, at->call.key);
    bool starts = at->number == 1 || (follows_work(grouping, at) &&
                                      (optimizer->iteration == grouping->iteration ||
                                       repeats_work(grouping, at) || takes_over(grouping, at)));

    grouping->iteration += starts;
    optimizer->iteration = grouping->iteration;
    return starts;
}

/* The range's end is the last record of its step. */
static struct moment just_after(struct moment end)
{
    return (struct moment){end.position + 1, end.time};
}

/* Where the step of an iteration starts, given the iteration's first call. */
static struct moment start_of_step(const struct optimizer_evidence *evidence, const struct walk *at,
                                   bool has_ends)
{
    if (!has_ends)
        return at->call.start;
    if (at->number == 1)
        return evidence->loop_start.position ? evidence->loop_start : evidence->process_start;
    bool ended_before =
        at->previous.end.position && at->previous.end.position < at->call.start.position;
    return ended_before ? just_after(at->previous.end) : at->call.start;
}

static int cut_at(struct step_plan *plan, struct moment moment, uint32_t tid, bool starts_step)
{
    return step_plan_add_cut(plan, (struct cut){moment.position, moment.time, tid, starts_step});
}

static int add_cuts(const struct optimizer_evidence *evidence, struct grouping *grouping,
                    struct step_plan *plan)
{
    struct walk at = walk_of(evidence, grouping->has_ends);
    int found;

    while ((found = walk_on(&at)) > 0)
        if (starts_iteration(grouping, &at) &&
            cut_at(plan, start_of_step(evidence, &at, grouping->has_ends), at.call.tid, true))
            return -1;
    if (found < 0 || !at.call.end.position)
        return found;
    return cut_at(plan, just_after(at.call.end), at.call.tid, false);
}

int optimizer_plan(const struct optimizer_evidence *evidence, struct step_plan *plan)
{
    struct grouping grouping = {MAP_OF(struct optimizer), .has_ends = plan->has_torch_ends};
    int result = study_calls(evidence, &grouping) ?: add_cuts(evidence, &grouping, plan);

    map_clear(&grouping.optimizers);
    return result;
}

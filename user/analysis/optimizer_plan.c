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
    size_t first, last;
    uint64_t iteration; /* the latest that it was in */
};

struct grouping {
    const struct optimizer_call *calls;
    size_t count;
    struct map optimizers; /* by key */
    enum work_sign sign;
    bool has_ends; /* without them, an optimizer's own allocations look like work */
    uint64_t iteration;
};

static void drop_nested_calls(struct optimizer_evidence *evidence)
{
    size_t kept = 0;

    array_for_each (call, &evidence->calls)
        if (!call->nested)
            evidence->calls.items[kept++] = *call;
    evidence->calls.count = kept;
}

static bool comes_after_pause(const struct optimizer_call *call)
{
    return call->start.time >= MAX(call[-1].start.time, call[-1].end.time) + WORK_NS;
}

/* A pause alone is weak evidence, since the thread may only have been descheduled. */
static enum work_sign choose_work_sign(const struct optimizer_call *calls, size_t count)
{
    size_t seen = 0, pauses = 0;

    for (size_t i = 1; i < count; i++) {
        seen += calls[i].after_work;
        pauses += !calls[i].after_work && comes_after_pause(&calls[i]);
    }
    if (count > MAX_OPTIMIZERS * (seen + pauses + 1))
        return WORK_IS_ASSUMED;
    return pauses > seen ? WORK_TAKES_TIME : WORK_IS_SEEN;
}

static int list_optimizers(struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++) {
        size_t known = grouping->optimizers.count;
        struct optimizer *optimizer = map_ensure(&grouping->optimizers, grouping->calls[i].key);

        if (!optimizer)
            return -1;
        if (grouping->optimizers.count > known)
            optimizer->first = i;
        optimizer->last = i;
    }
    return 0;
}

static bool follows_work(const struct grouping *grouping, const struct optimizer_call *call)
{
    if (grouping->sign == WORK_IS_ASSUMED || call->after_work)
        return true;
    return grouping->sign == WORK_TAKES_TIME && comes_after_pause(call);
}

/* One optimizer, stepped from two lines of a loop: the same work comes before or after both. */
static bool repeats_work(const struct grouping *grouping, const struct optimizer_call *call)
{
    bool has_next = call + 1 < grouping->calls + grouping->count;

    return grouping->has_ends && call->lead && call->label == call[-1].label &&
           (call->lead == call[-1].lead || (has_next && call->lead == call[1].lead));
}

/* Such as the main loop after a warm-up loop. Another kind of optimizer that runs once is not. */
static bool takes_over(const struct grouping *grouping, const struct optimizer_call *call)
{
    const struct optimizer *old = map_find(&grouping->optimizers, call[-1].key);
    const struct optimizer *new = map_find(&grouping->optimizers, call->key);

    return old->last < new->first && (call->label == call[-1].label || new->last > new->first);
}

static bool starts_iteration(struct grouping *grouping, const struct optimizer_call *call)
{
    struct optimizer *optimizer = map_find(&grouping->optimizers, call->key);
    bool starts =
        call == grouping->calls || (follows_work(grouping, call) &&
                                    (optimizer->iteration == grouping->iteration ||
                                     repeats_work(grouping, call) || takes_over(grouping, call)));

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
static struct moment start_of_step(const struct optimizer_evidence *evidence,
                                   const struct optimizer_call *call, bool has_ends)
{
    if (!has_ends)
        return call->start;
    if (call == evidence->calls.items)
        return evidence->loop_start.position ? evidence->loop_start : evidence->process_start;
    bool ended_before = call[-1].end.position && call[-1].end.position < call->start.position;
    return ended_before ? just_after(call[-1].end) : call->start;
}

static int cut_at(struct step_plan *plan, struct moment moment, uint32_t tid, bool starts_step)
{
    return step_plan_add_cut(plan, (struct cut){moment.position, moment.time, tid, starts_step});
}

static int add_cuts(const struct optimizer_evidence *evidence, struct grouping *grouping,
                    struct step_plan *plan)
{
    const struct optimizer_call *last = array_last(&evidence->calls);

    array_for_each (call, &evidence->calls)
        if (starts_iteration(grouping, call) &&
            cut_at(plan, start_of_step(evidence, call, plan->has_torch_ends), call->tid, true))
            return -1;
    return last->end.position ? cut_at(plan, just_after(last->end), last->tid, false) : 0;
}

int optimizer_plan(struct optimizer_evidence *evidence, struct step_plan *plan)
{
    /* Without ends every call seems nested. A wrapped one then counts as a second optimizer. */
    if (plan->has_torch_ends)
        drop_nested_calls(evidence);

    struct grouping grouping = {
        .calls = evidence->calls.items,
        .count = evidence->calls.count,
        .optimizers = MAP_OF(struct optimizer),
        .has_ends = plan->has_torch_ends,
        .sign = choose_work_sign(evidence->calls.items, evidence->calls.count),
    };
    int result = list_optimizers(&grouping) ?: add_cuts(evidence, &grouping, plan);
    map_clear(&grouping.optimizers);
    return result;
}

#include "analysis/carried_plan.h"

#include "analysis/loop_plan.h"

static void go_on(struct step_plan *plan, const struct carried_steps *before)
{
    plan->source = before->source;
    plan->method = before->method;
    plan->resumes = true;
    plan->earlier_count = before->latest;
    if (plan->method != STEP_BY_TIME)
        plan->count += before->latest;
}

/*
 * A segment can be minutes of a run of days, and whatever repeats in it is not the main loop. So a
 * loop that still turns is kept, and another must have more allocations than all that went before.
 */
static void resume_loop(struct step_plan *plan, const struct earlier_steps *earlier,
                        const struct loop_evidence *loop, uint64_t allocations, uint64_t start,
                        uint64_t end)
{
    const struct carried_steps *before = &earlier->steps;
    struct step_plan same = {.has_torch_ends = plan->has_torch_ends, .anchor = before->anchor};
    bool had_loop = before->source == STEPS_INFERRED;

    if (had_loop)
        loop_plan_by_anchor(loop, &same);
    if (!same.count && allocations > earlier->allocations)
        return;
    *plan = same;
    uint64_t last_turn = MAX(before->latest_start, start);
    if (had_loop && (same.count || !allocations || end - last_turn <= last_turn - start))
        go_on(plan, before);
}

void plan_resume(struct step_plan *plan, const struct earlier_steps *earlier,
                 const struct loop_evidence *loop, uint64_t allocations, uint64_t start,
                 uint64_t end)
{
    const struct carried_steps *before = &earlier->steps;

    if (plan->source == before->source && plan->source != STEPS_INFERRED) {
        if (plan->method == before->method)
            go_on(plan, before);
    } else if (plan->source == STEPS_INFERRED && before->source <= STEPS_INFERRED) {
        resume_loop(plan, earlier, loop, allocations, start, end);
    } else if (before->source > plan->source && plan->source != STEPS_CUSTOM) {
        spool_free(&plan->cuts);
        plan->count = 0;
        go_on(plan, before);
    }
}

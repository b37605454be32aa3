#include "ledger/step_plan.h"

const char *step_source_name(enum step_source source)
{
    static const char *const names[] = {
        [STEPS_NONE] = "none",           [STEPS_INFERRED] = "inferred", [STEPS_CUSTOM] = "custom",
        [STEPS_OPTIMIZER] = "optimizer", [STEPS_MSTX] = "mstx",
    };

    return names[source];
}

int step_plans_add(struct step_plans *plans)
{
    return array_push(&plans->by_process,
                      (struct step_plan){.cuts = SPOOL_OF(struct cut, &plans->cut_store)});
}

int step_plan_add_cut(struct step_plan *plan, struct cut cut)
{
    plan->count += cut.starts_step;
    return spool_push(&plan->cuts, &cut);
}

void step_plans_free(struct step_plans *plans)
{
    array_for_each (plan, &plans->by_process)
        spool_free(&plan->cuts);
    array_free(&plans->by_process);
    spool_store_free(&plans->cut_store);
}

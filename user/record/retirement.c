#include "record/retirement.h"

#include "record/pool_state.h"

/* The next worker is traced from its first call in these. A toolkit has fewer than ten. */
#define IDLE_PROBED_MODULES 32
/* These keep their symbols and their frames' ids. */
#define IDLE_OTHER_MODULES 64

static bool is_held_by(const struct live_process *process, const struct module *module)
{
    const struct pool_state *pool = process->family_states[FAMILY_TORCH_NPU];

    return process->python == module || (pool && pool->library == module);
}

/* A process can refer to a file that it has since unmapped. */
static bool is_held(const struct tracker *tracker, const struct module *module)
{
    struct live_process **process;

    map_for_each (process, &tracker->processes)
        if (is_held_by(*process, module))
            return true;
    return false;
}

static void mark_mapped(const struct tracker *tracker, uint64_t now)
{
    struct live_process **process;

    map_for_each (process, &tracker->processes)
        array_for_each (mapping, &(*process)->mappings)
            if (mapping->module)
                mapping->module->used_at = now;
}

static int last_used_first(const void *left, const void *right)
{
    return COMPARE((*(struct module *const *)right)->used_at,
                   (*(struct module *const *)left)->used_at);
}

static bool is_at_rest(const struct coverage *coverage, const struct module *module)
{
    return !module->borrowers && !coverage_has_news_of(coverage, module);
}

/* `idle` counts those that are kept, without probes and with. */
static bool is_worth_keeping(const struct module *module, size_t idle[2])
{
    bool probed = module_is_traced(module);

    /* Nothing tells whose probes speak for a process of its twin, so none of them can go. */
    if (probed && module->fd >= 0 && !module->anchor)
        return true;
    if (module_is_deleted(module))
        return false;
    return module->foreseen || idle[probed]++ < (probed ? IDLE_PROBED_MODULES : IDLE_OTHER_MODULES);
}

int retire_idle_modules(struct coverage *coverage, struct stack_table *stack_table)
{
    module_list *modules = &coverage->tracker->modules;
    uint64_t now = monotonic_ns();
    size_t idle[2] = {0};

    mark_mapped(coverage->tracker, now);
    array_sort(modules, last_used_first);
    for (size_t i = 0; i < modules->count; i++) {
        struct module *module = modules->items[i];

        if (module->used_at == now || is_held(coverage->tracker, module) ||
            (!module->retiring && is_worth_keeping(module, idle)) || !is_at_rest(coverage, module))
            continue;
        if (!module->retiring) {
            module->retiring = true;
            if (coverage_withdraw(coverage, module))
                return -1;
            continue;
        }
        if (coverage_forget(coverage, module) || stack_table_forget(stack_table, module))
            return -1;
        modules_remove(modules, i--);
    }
    return 0;
}

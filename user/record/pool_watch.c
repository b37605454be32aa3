#include "record/pool_watch.h"

#include "base/error.h"
#include "probe/pool_search.h"
#include "record/pool_state.h"

/* A busy job's first record comes sooner, and spares it the allocator's probes. */
#define PATIENCE_NS (200 * NS_PER_MS)

static bool is_cxx_runtime(const struct module *module)
{
    return module && module_is_called(module, "libstdc++.so");
}

static struct pool_state *state_of(const struct live_process *process)
{
    struct pool_state *state = process ? process->family_states[FAMILY_TORCH_NPU] : NULL;

    return state && state->library ? state : NULL;
}

int pool_watch_mapping(struct coverage *coverage, struct live_process *process,
                       const struct mapping *mapping, uint64_t time)
{
    if (mapping->module->library == LIBRARY_TORCH_NPU) {
        struct pool_state *state = decode_state(process, FAMILY_TORCH_NPU);
        if (!state ||
            coverage_require_group(coverage, process, mapping, GROUP_POOL_REPORT, 0, time))
            return -1;
        state->library = mapping->module;
        state->bias = mapping->bias;
    } else if (!is_cxx_runtime(mapping->module) || !state_of(process)) {
        return 0;
    }
    array_for_each (runtime, &process->mappings)
        if (is_cxx_runtime(runtime->module))
            return coverage_require_group(coverage, process, runtime, GROUP_THROW, 0, time);
    return 0;
}

static void take_outcome(struct pool_probe *probe, const struct attachment *outcome)
{
    if (probe->address != outcome->detail || probe->placing != PLACING_ASKED)
        return;
    probe->placing = outcome->has_probes ? PLACING_LIVE : PLACING_FAILED;
    probe->live_at = outcome->live_at;
}

void pool_watch_outcome(struct live_process *process, const struct attachment *outcome)
{
    struct pool_state *state = state_of(process);
    const char *why = outcome->problem ?: "its probe has been removed";

    if (!state || state->library != outcome->module)
        return;
    if (outcome->group == GROUP_POOL_REPORT) {
        if (state->report == REPORT_UNPLACED && outcome->has_probes)
            state->report = REPORT_AWAITED;
        else if (state->report == REPORT_UNPLACED)
            pool_give_up_report(state, why);
        return;
    }
    if (outcome->thread != state->bound_thread)
        return;
    if (outcome->group == GROUP_POOL_ALLOCATE)
        take_outcome(&state->allocate, outcome);
    for (size_t i = 0; outcome->group == GROUP_POOL_DELETER && i < state->deleter_count; i++)
        take_outcome(&state->deleters[i], outcome);
    /* A further deleter's failure only leaves its own blocks out. */
    if (!outcome->has_probes &&
        (outcome->group == GROUP_POOL_ALLOCATE || outcome->detail == state->deleters[0].address))
        pool_give_up_allocator(state, why);
}

static int place(struct coverage *coverage, const struct live_process *process,
                 enum probe_group group, struct pool_probe *probe)
{
    const struct mapping *mapping = live_process_mapping_of(process, state_of(process)->library);

    if (probe->placing != PLACING_NONE || !mapping)
        return 0;
    probe->placing = PLACING_ASKED;
    return coverage_require_group(coverage, process, mapping, group, probe->address,
                                  monotonic_ns());
}

static int place_allocator(struct coverage *coverage, const struct live_process *process,
                           struct pool_state *state)
{
    /* Probes go with the thread that they are bound to. */
    if (state->bound_thread != process->live_thread) {
        state->bound_thread = process->live_thread;
        state->allocate.placing = PLACING_NONE;
        for (size_t i = 0; i < state->deleter_count; i++)
            state->deleters[i].placing = PLACING_NONE;
    }
    if (!state->allocate.address && pool_find_allocate(state->library->elf, process->live_thread,
                                                       state->bias, &state->allocate.address)) {
        /* A process that has just ended cannot be read either. */
        if (procfs_live_thread(process->pid) == process->live_thread)
            pool_give_up_allocator(state, error_message());
        state->allocate.address = 0;
        return 0;
    }
    for (size_t i = 0; i < state->deleter_count; i++)
        if (place(coverage, process, GROUP_POOL_DELETER, &state->deleters[i]))
            return -1;
    return place(coverage, process, GROUP_POOL_ALLOCATE, &state->allocate);
}

static int remove_allocate(struct coverage *coverage, const struct live_process *process,
                           struct pool_state *state)
{
    if (state->allocate.placing == PLACING_NONE)
        return 0;
    state->allocate.placing = PLACING_NONE;
    return attacher_release(coverage->attacher, &(struct attachment){
                                                    .module = state->library,
                                                    .group = GROUP_POOL_ALLOCATE,
                                                    .detail = state->allocate.address,
                                                    .pid = process->pid,
                                                });
}

/* A wrong function can be a busy one, and its probe is on the whole host. */
static int remove_report(struct coverage *coverage, struct pool_state *state)
{
    struct live_process **process;

    state->report_is_noise = false;
    map_for_each (process, &coverage->tracker->processes) {
        const struct pool_state *other = state_of(*process);
        if (other && other->library == state->library && other->record_count)
            return 0;
    }
    return attacher_release(coverage->attacher, &(struct attachment){.module = state->library,
                                                                     .group = GROUP_POOL_REPORT,
                                                                     .pid = EVERY_PROCESS});
}

/* A job's forked workers map the library too. Its allocator is set before the NPU is first used. */
static bool may_use_npu(const struct live_process *process)
{
    return process->attached_late || process->family_states[FAMILY_DRIVER] ||
           process->family_states[FAMILY_LAUNCHES];
}

static int review(struct coverage *coverage, const struct live_process *process,
                  struct pool_state *state)
{
    uint64_t now = monotonic_ns();

    if (state->report_is_noise && remove_report(coverage, state))
        return -1;
    if (state->report == REPORT_WORKS || *state->why_not_allocator)
        return remove_allocate(coverage, process, state);
    if (state->report == REPORT_UNPLACED || !process->live_thread || !may_use_npu(process))
        return 0;
    state->npu_used_at = state->npu_used_at ?: now;
    if (!pool_needs_allocator(state) && now - state->npu_used_at < PATIENCE_NS)
        return 0;
    if (state->library->elf)
        return place_allocator(coverage, process, state);
    pool_give_up_allocator(state, "the library cannot be read");
    return 0;
}

int pool_watch_review(struct coverage *coverage)
{
    struct live_process **process;

    map_for_each (process, &coverage->tracker->processes)
        if (state_of(*process) && review(coverage, *process, state_of(*process)))
            return -1;
    return 0;
}

#include "record/coverage.h"

#include "base/error.h"
#include "record/python_watch.h"

#include <unistd.h>

#define SHORTEST_RETRY_NS (50 * NS_PER_MS)
#define LONGEST_RETRY_NS (30 * NS_PER_SECOND)

struct module_coverage {
    struct module *module;
    bool known; /* the attacher has answered once */
    bool has_probes, per_process;
    uint64_t live_at;
    const char *problem;
    bool problem_written;
};

void coverage_init(struct coverage *coverage)
{
    coverage->modules = MAP_OF(struct module_coverage);
}

void coverage_free(struct coverage *coverage)
{
    map_clear(&coverage->modules);
    array_free(&coverage->finished);
    array_free(&coverage->retries);
}

/* BPF can name a task only in the initial pid namespace, or in the task's own. */
static int check_namespace(struct coverage *coverage, const struct live_process *process)
{
    uint64_t ours = procfs_namespace(getpid(), "pid");
    uint64_t theirs = procfs_namespace(process->live_thread, "pid");

    if (ours == INITIAL_PID_NAMESPACE || !theirs || theirs == ours ||
        theirs == coverage->foreign_namespace)
        return 0;
    coverage->foreign_namespace = theirs;
    return journal_write_notice(coverage->journal, true,
                                "process %d is not traced: it is in a pid namespace inside this "
                                "container's; trace it from the host or from its own",
                                process->pid);
}

static int require(struct coverage *coverage, struct module *module, struct attachment wanted)
{
    if (module->library == LIBRARY_OTHER && !module->elf)
        return 0;
    struct module_coverage *state = map_ensure(&coverage->modules, (uintptr_t)module);
    if (!state)
        return -1;
    state->module = module;

    bool nothing_to_say = state->known && (!state->problem || state->problem_written);
    bool covered = !state->has_probes || (!state->per_process && state->live_at <= wanted.since);
    if (nothing_to_say && covered)
        return 0;
    wanted.module = module;
    wanted.early = !coverage->journal->start && !wanted.since;
    coverage->unfinished_early += wanted.early;
    return attacher_attach(coverage->attacher, &wanted);
}

int coverage_require(struct coverage *coverage, const struct live_process *process,
                     const struct mapping *mapping, uint64_t time)
{
    struct attachment wanted = {.pid = process->pid,
                                .thread = process->live_thread,
                                .mapped = true,
                                .bias = mapping->bias,
                                .since = time};

    if (library_is_traced(mapping->module->library) && check_namespace(coverage, process))
        return -1;
    return require(coverage, mapping->module, wanted);
}

int coverage_foresee(struct coverage *coverage, struct module *module, pid_t pid)
{
    return require(coverage, module, (struct attachment){.pid = pid, .thread = pid});
}

/* Less and less often, since the module may never be imported. */
static int retry_later(struct coverage *coverage, struct attachment outcome)
{
    uint64_t now = monotonic_ns(),
             waited = now - MAX(outcome.since, coverage->journal->start ?: now);

    outcome.live_at = now + MIN(MAX(waited / 32, SHORTEST_RETRY_NS), LONGEST_RETRY_NS);
    return array_push(&coverage->retries, outcome);
}

static int retry_due(struct coverage *coverage)
{
    for (size_t i = coverage->retries.count; i-- > 0;) {
        struct attachment wanted = coverage->retries.items[i];
        const struct live_process *process = tracker_find(coverage->tracker, wanted.pid);

        if (wanted.live_at > monotonic_ns())
            continue;
        coverage->retries.items[i] = coverage->retries.items[--coverage->retries.count];
        const struct mapping *mapping =
            process ? live_process_mapping_of(process, wanted.module) : NULL;
        if (mapping && coverage_require(coverage, process, mapping, wanted.since))
            return -1;
    }
    return 0;
}

static int take_outcome(struct coverage *coverage, const struct attachment *outcome)
{
    struct module_coverage *state = map_find(&coverage->modules, (uintptr_t)outcome->module);
    struct live_process *process = tracker_find(coverage->tracker, outcome->pid);

    coverage->unfinished_early -= outcome->early;
    if (outcome->too_early)
        return outcome->mapped ? retry_later(coverage, *outcome) : 0;
    *state = (struct module_coverage){state->module,         true,
                                      outcome->has_probes,   outcome->per_process,
                                      outcome->live_at,      outcome->problem,
                                      state->problem_written};
    if (!outcome->mapped)
        return 0;
    /* Without the interpreter's probe nothing is missed: code objects are only sent more often. */
    if (outcome->module->library == LIBRARY_PYTHON && !outcome->problem) {
        if (outcome->has_probes && process && process->python == outcome->module &&
            process->live_thread == outcome->thread)
            python_watch_deaths(coverage->programs, process, true);
        return 0;
    }
    return outcome->has_probes || outcome->problem ? array_push(&coverage->finished, *outcome) : 0;
}

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct attachment *)right)->live_at,
                   ((const struct attachment *)left)->live_at);
}

int coverage_collect(struct coverage *coverage)
{
    struct attachment outcome;

    while (attacher_collect(coverage->attacher, &outcome))
        if (take_outcome(coverage, &outcome))
            return -1;
    array_sort(&coverage->finished, latest_first);
    return retry_due(coverage);
}

static int write_outcome(struct coverage *coverage, const struct attachment *outcome, uint64_t time)
{
    struct module_coverage *state = map_find(&coverage->modules, (uintptr_t)outcome->module);
    struct journal *journal = coverage->journal;

    if (outcome->problem && !state->problem_written) {
        state->problem_written = true;
        if (journal_write_notice(
                journal, !outcome->has_probes && library_is_traced(outcome->module->library), "%s",
                outcome->problem))
            return -1;
    }
    if (!outcome->has_probes || outcome->live_at <= MAX(outcome->since, journal->start))
        return 0;
    if (journal_introduce_module(journal, state->module))
        return -1;
    struct record record = {
        .kind = RECORD_GAP,
        .gap = {(uint32_t)outcome->pid, state->module->id,
                journal_relative(journal, outcome->since), outcome->module->library == LIBRARY_HAL},
    };
    return journal_write(journal, NULL, MIN(outcome->live_at, time), &record);
}

int coverage_write_until(struct coverage *coverage, uint64_t time)
{
    while (coverage->finished.count && array_last(&coverage->finished)->live_at <= time)
        if (write_outcome(coverage, &coverage->finished.items[--coverage->finished.count], time))
            return -1;
    return 0;
}

int coverage_check_any_library(const struct coverage *coverage)
{
    const char *problem = NULL;

    array_for_each (outcome, &coverage->finished) {
        if (outcome->has_probes)
            return 0;
        problem = outcome->problem;
    }
    return fail("%s; check that the process uses the real library, not a link-time stub",
                problem ? problem
                        : "the process's libraries have none of the functions that are traced");
}

bool coverage_is_whole(const struct coverage *coverage, const struct module *module)
{
    const struct module_coverage *state = map_find(&coverage->modules, (uintptr_t)module);

    return state && state->has_probes && !state->problem;
}

int coverage_drop_overwritten(struct coverage *coverage)
{
    struct module_coverage *state;

    map_for_each (state, &coverage->modules) {
        if (!state->has_probes || !module_was_overwritten(state->module))
            continue;
        state->has_probes = false;
        if (attacher_release_module(coverage->attacher, state->module) ||
            journal_write_notice(coverage->journal, true,
                                 "%s was written to during the recording: processes that had "
                                 "loaded it are not traced from then on",
                                 state->module->path))
            return -1;
    }
    return 0;
}

#include "record/coverage.h"

#include "base/error.h"

#include <unistd.h>

struct module_coverage {
    struct module *module;
    bool known; /* the attacher has answered once */
    bool has_probes;
    uint64_t live_at;
    const char *problem;
    bool problem_written;
};

void coverage_init(struct coverage *coverage, struct attacher *attacher, struct journal *journal)
{
    *coverage = (struct coverage){attacher, journal, MAP_OF(struct module_coverage)};
}

void coverage_free(struct coverage *coverage)
{
    map_clear(&coverage->modules);
    array_free(&coverage->finished);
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
    return journal_write_notice(coverage->journal,
                                "process %d is not traced: it is in a pid namespace inside this "
                                "container's; trace it from the host or from its own",
                                process->pid);
}

int coverage_require(struct coverage *coverage, const struct live_process *process,
                     struct module *module, uint64_t time)
{
    struct attachment wanted = {.module = module, .since = time};

    if (module->library == LIBRARY_OTHER && !module->elf)
        return 0;
    if (process && module->library != LIBRARY_OTHER && check_namespace(coverage, process))
        return -1;
    struct module_coverage *state = map_ensure(&coverage->modules, (uintptr_t)module);
    if (!state)
        return -1;
    state->module = module;
    if (process) {
        wanted.pid = process->pid;
        wanted.thread = process->live_thread;
    }

    bool nothing_to_say = state->known && (!state->problem || state->problem_written);
    bool covered = !state->has_probes || state->live_at <= time;
    if (nothing_to_say && covered && !libraries[module->library].per_process)
        return 0;
    if (libraries[module->library].per_process && !wanted.thread)
        return 0;
    coverage->unfinished_early += !time;
    return attacher_attach(coverage->attacher, &wanted);
}

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct attachment *)right)->live_at,
                   ((const struct attachment *)left)->live_at);
}

int coverage_collect(struct coverage *coverage)
{
    struct attachment outcome;

    while (attacher_collect(coverage->attacher, &outcome)) {
        struct module_coverage *state = map_find(&coverage->modules, (uintptr_t)outcome.module);

        coverage->unfinished_early -= !outcome.since;
        state->known = true;
        state->has_probes = outcome.has_probes;
        state->live_at = outcome.live_at;
        state->problem = outcome.problem;
        if (outcome.pid && (outcome.has_probes || outcome.problem) &&
            array_push(&coverage->finished, outcome))
            return -1;
    }
    array_sort(&coverage->finished, latest_first);
    return 0;
}

static int write_outcome(struct coverage *coverage, const struct attachment *outcome, uint64_t time)
{
    struct module_coverage *state = map_find(&coverage->modules, (uintptr_t)outcome->module);
    struct journal *journal = coverage->journal;

    if (outcome->problem && !state->problem_written) {
        state->problem_written = true;
        if (journal_write_notice(journal, "%s", outcome->problem))
            return -1;
    }
    if (!outcome->has_probes || outcome->live_at <= MAX(outcome->since, journal->start))
        return 0;
    if (journal_introduce_module(journal, state->module))
        return -1;
    struct record record = {
        .kind = RECORD_GAP,
        .gap = {(uint32_t)outcome->pid, state->module->id,
                journal_relative(journal, outcome->since)},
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

int coverage_drop_overwritten(struct coverage *coverage)
{
    struct module_coverage *state;

    map_for_each (state, &coverage->modules) {
        if (!state->has_probes || !module_was_overwritten(state->module))
            continue;
        state->has_probes = false;
        if (attacher_release_module(coverage->attacher, state->module) ||
            journal_write_notice(coverage->journal,
                                 "%s was written to during the recording: processes that had "
                                 "loaded it are not traced from then on",
                                 state->module->path))
            return -1;
    }
    return 0;
}

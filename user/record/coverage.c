#include "record/coverage.h"

#include "base/error.h"
#include "probe/api_choice.h"
#include "probe/custom_probe.h"
#include "record/pool_watch.h"
#include "record/python_watch.h"

#define SHORTEST_RETRY_NS (50 * NS_PER_MS)
#define LONGEST_RETRY_NS (30 * NS_PER_SECOND)

struct group_coverage {
    struct module *module;
    bool known; /* the attacher has answered once */
    bool has_probes, per_process;
    uint64_t live_at;
    const char *problem;
    bool problem_written;
};

void coverage_init(struct coverage *coverage)
{
    coverage->groups = MAP_OF(struct group_coverage);
}

void coverage_free(struct coverage *coverage)
{
    map_clear(&coverage->groups);
    array_free(&coverage->finished);
    array_free(&coverage->retries);
}

static int require(struct coverage *coverage, struct module *module, struct attachment wanted)
{
    if (wanted.group == GROUP_FILE && module->library == LIBRARY_OTHER && !module->elf)
        return 0;
    wanted.module = module;
    struct group_coverage *state = map_ensure(&coverage->groups, attachment_key(&wanted));
    if (!state)
        return -1;
    state->module = module;

    /* Each process has to hear what became of its pool's probes. */
    bool nothing_to_say = state->known && (!state->problem || state->problem_written) &&
                          !group_is_of_pool(wanted.group);
    bool covered = !state->has_probes || (!state->per_process && state->live_at <= wanted.since);
    if (nothing_to_say && covered)
        return 0;
    wanted.early = !coverage->journal->start && !wanted.since;
    coverage->unfinished_early += wanted.early;
    return attacher_attach(coverage->attacher, &wanted);
}

int coverage_require_group(struct coverage *coverage, const struct live_process *process,
                           const struct mapping *mapping, enum probe_group group, uint64_t detail,
                           uint64_t time)
{
    return require(coverage, mapping->module,
                   (struct attachment){.group = group,
                                       .detail = detail,
                                       .pid = process->pid,
                                       .thread = process->live_thread,
                                       .mapped = true,
                                       .bias = mapping->bias,
                                       .since = time});
}

static bool has_timed_calls(const struct module *module)
{
    return libraries[module->library].has_api && api_choice_is_made();
}

int coverage_require(struct coverage *coverage, struct live_process *process,
                     const struct mapping *mapping, uint64_t time)
{
    const struct module *module = mapping->module;
    uint64_t custom = module_custom_probes(module);

    coverage->custom_probes_mapped |= custom;
    if (pool_watch_mapping(coverage, process, mapping, time) ||
        (custom &&
         coverage_require_group(coverage, process, mapping, GROUP_CUSTOM, custom, time)) ||
        coverage_require_group(coverage, process, mapping, GROUP_FILE, 0, time) ||
        (has_timed_calls(module) &&
         coverage_require_group(coverage, process, mapping, GROUP_API, 0, time)))
        return -1;
    return libraries[module->library].python_module && module->elf
               ? coverage_require_group(coverage, process, mapping, GROUP_IMPORTED, 0, time)
               : 0;
}

int coverage_foresee(struct coverage *coverage, struct module *module, pid_t pid)
{
    struct attachment file = {.pid = pid, .thread = pid}, pool = file, custom = file, api = file;

    api.group = GROUP_API;
    pool.group = GROUP_POOL_REPORT;
    custom.group = GROUP_CUSTOM;
    custom.detail = module_custom_probes(module);
    if ((module->library == LIBRARY_TORCH_NPU && require(coverage, module, pool)) ||
        (custom.detail && require(coverage, module, custom)))
        return -1;
    return require(coverage, module, file)
               ?: has_timed_calls(module) ? require(coverage, module, api)
                                          : 0;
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
        if (mapping && coverage_require_group(coverage, process, mapping, wanted.group,
                                              wanted.detail, wanted.since))
            return -1;
    }
    return 0;
}

static int take_outcome(struct coverage *coverage, const struct attachment *outcome)
{
    struct group_coverage *state = map_find(&coverage->groups, attachment_key(outcome));
    struct live_process *process = tracker_find(coverage->tracker, outcome->pid);

    coverage->unfinished_early -= outcome->early;
    if (outcome->too_early)
        return outcome->mapped ? retry_later(coverage, *outcome) : 0;
    *state = (struct group_coverage){state->module,         true,
                                     outcome->has_probes,   outcome->per_process,
                                     outcome->live_at,      outcome->problem,
                                     state->problem_written};
    if (!outcome->mapped)
        return 0;
    /* The pool's own notices tell of its problems, and of the allocator's late start. */
    if (group_is_of_pool(outcome->group)) {
        pool_watch_outcome(process, outcome);
        if (outcome->group != GROUP_POOL_REPORT || outcome->problem)
            return 0;
    }
    /* An error that is thrown unseen still shows as the driver's refusal. */
    if (outcome->group == GROUP_THROW && !outcome->problem)
        return 0;
    /* Without the interpreter's probe nothing is missed: code objects are only sent more often. */
    if (outcome->module->library == LIBRARY_PYTHON && outcome->group == GROUP_FILE &&
        !outcome->problem) {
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
    return retry_due(coverage) ?: pool_watch_review(coverage);
}

static bool problem_hides_events(const struct attachment *outcome)
{
    return outcome->misses_blocks || outcome->group == GROUP_CUSTOM ||
           (outcome->group != GROUP_API && !outcome->has_probes &&
            library_is_traced(outcome->module->library));
}

static int write_outcome(struct coverage *coverage, const struct attachment *outcome, uint64_t time)
{
    struct group_coverage *state = map_find(&coverage->groups, attachment_key(outcome));
    struct journal *journal = coverage->journal;

    if (outcome->problem && !state->problem_written) {
        state->problem_written = true;
        if (journal_write_notice(journal, problem_hides_events(outcome), "%s", outcome->problem))
            return -1;
    }
    if (!outcome->has_probes || outcome->live_at <= MAX(outcome->since, journal->start))
        return 0;
    if (journal_introduce_module(journal, state->module))
        return -1;
    struct record record = {
        .kind = RECORD_GAP,
        .gap = {(uint32_t)outcome->pid, state->module->id,
                journal_relative(journal, outcome->since),
                outcome->module->library == LIBRARY_HAL || outcome->group == GROUP_CUSTOM},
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
    const struct group_coverage *state =
        map_find(&coverage->groups, attachment_key(&(struct attachment){.module = module}));

    return state && state->has_probes && !state->problem;
}

int coverage_drop_overwritten(struct coverage *coverage)
{
    struct group_coverage *state, *other;

    map_for_each (state, &coverage->groups) {
        if (!state->has_probes || !module_was_overwritten(state->module))
            continue;
        map_for_each (other, &coverage->groups)
            other->has_probes &= other->module != state->module;
        if (attacher_release_module(coverage->attacher, state->module) ||
            journal_write_notice(coverage->journal, true,
                                 "%s was written to during the recording: processes that had "
                                 "loaded it are not traced from then on",
                                 state->module->path))
            return -1;
    }
    return 0;
}

bool coverage_has_news_of(const struct coverage *coverage, const struct module *module)
{
    array_for_each (outcome, &coverage->finished)
        if (outcome->module == module)
            return true;
    return false;
}

int coverage_withdraw(struct coverage *coverage, const struct module *module)
{
    for (struct group_coverage *state = NULL; (state = map_next(&coverage->groups, state));) {
        if (state->module != module)
            continue;
        map_remove(&coverage->groups, map_key_of(state));
        state = NULL;
    }
    return attacher_withdraw_module(coverage->attacher, module);
}

int coverage_forget(struct coverage *coverage, const struct module *module)
{
    for (size_t i = coverage->retries.count; i-- > 0;)
        if (coverage->retries.items[i].module == module)
            coverage->retries.items[i] = coverage->retries.items[--coverage->retries.count];
    return attacher_forget_module(coverage->attacher, module);
}

int coverage_finish(struct coverage *coverage)
{
    for (size_t i = 0; i < custom_probe_count; i++)
        if (!(coverage->custom_probes_mapped >> i & 1) &&
            journal_write_notice(coverage->journal, true,
                                 "%s, which --probe names, is not traced: no traced process mapped "
                                 "%s; give the file's name, its SONAME or its whole path",
                                 custom_probes[i].alloc.symbol, custom_probes[i].library))
            return -1;
    return 0;
}

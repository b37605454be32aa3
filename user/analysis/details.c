#include "analysis/details.h"

#include "analysis/book_order.h"
#include "analysis/libraries.h"
#include "base/error.h"

#include <xxhash.h>

#define SAMPLED_SUMS (MEASURE_PSS + 1)

struct process_state {
    struct time_range range;
    bool has_range;
    bool sampled; /* since the processes were last added up */
    uint64_t latest[SAMPLED_SUMS];
    uint64_t held[MEASURE_HEAP + 1]; /* its part of all processes' device and heap */
};

struct surveyor {
    const struct summary *summary;
    struct callers callers;
    struct map details;              /* by a hash of what each is about */
    struct process_state *processes; /* by id; 0 has the range of what is no one process's */
    uint64_t sampled_at;
    const struct level_listener *listener; /* can be NULL */
    uint64_t at;
    /* What ended processes held. It leaves a sum at its next change, so the job's last one stays.
     */
    uint64_t ended[MEASURE_HEAP + 1];
};

static const char *const scope_names[] = {
    [SCOPE_SYSTEM] = "system", [SCOPE_ALL_PROCESSES] = "all", [SCOPE_PROCESS] = "process",
    [SCOPE_BOOK] = "book",     [SCOPE_LIBRARY] = "library",
};

static const char *const measure_names[] = {
    [MEASURE_USED] = "used",
    [MEASURE_VSS] = "vss",
    [MEASURE_RSS] = "rss",
    [MEASURE_PSS] = "pss",
    [MEASURE_CGROUP_USED] = "cgroup_used",
    [MEASURE_CGROUP_LIMIT] = "cgroup_limit",
    [MEASURE_DEVICE] = "device",
    [MEASURE_HEAP] = "heap",
    [MEASURE_LIVE] = "live",
    [MEASURE_RESERVED] = "reserved",
};

const char *detail_scope_name(enum detail_scope scope)
{
    return scope_names[scope];
}

const char *measure_name(enum measure measure)
{
    return measure_names[measure];
}

static int widen_ranges(void *context, const struct process *process, const struct step *step,
                        uint64_t time)
{
    const struct surveyor *surveyor = context;
    struct process_state *states[] = {surveyor->processes, &surveyor->processes[process->id]};

    for (size_t i = 0; step->chosen && i < COUNT_OF(states); i++) {
        if (!states[i]->has_range || step->start < states[i]->range.from)
            states[i]->range.from = step->start;
        states[i]->range.to = time;
        states[i]->has_range = true;
    }
    return 0;
}

static int find_ranges(struct surveyor *surveyor)
{
    const struct summary *summary = surveyor->summary;
    const struct filter *filter = &summary->options.filter;
    struct observer observer = {.step_ended = widen_ranges, .context = surveyor};

    if (filter->steps.spans.count && summary_replay(summary, &observer, NULL))
        return -1;
    for (uint32_t id = 0; id <= ledger_process_count(summary->ledger); id++) {
        struct process_state *state = &surveyor->processes[id];

        if (!filter->steps.spans.count)
            state->range.to = UINT64_MAX;
        state->has_range |= !filter->steps.spans.count;
        state->range.from = MAX(state->range.from, filter->from.time);
        state->range.to = MIN(state->range.to, filter_end_time(filter));
    }
    return 0;
}

/* A level is given whole, or as a change from the one before, which starts at 0. */
static int set_level(struct surveyor *surveyor, struct detail about, uint64_t time, uint64_t level,
                     bool is_change)
{
    const struct process_state *state = &surveyor->processes[about.process ? about.process->id : 0];
    const uint64_t key[] = {pack_pair(about.scope, about.measure), (uintptr_t)about.process,
                            (uintptr_t)about.book, (uintptr_t)about.library};

    if (!state->has_range)
        return 0;
    struct detail *detail = map_ensure(&surveyor->details, XXH3_64bits(key, sizeof(key)));
    if (!detail)
        return -1;
    if (!detail->gauge.known) {
        *detail = about;
        detail->has_level_at = is_change;
        if (is_change)
            detail->gauge = GAUGE_AT_ZERO;
    }
    gauge_set(&detail->gauge, state->range, time,
              is_change ? detail->gauge.current + level : level);
    if (time <= surveyor->at) {
        detail->has_level_at = true;
        detail->level_at = detail->gauge.current;
    }
    const struct level_listener *listener = surveyor->listener;
    return listener ? listener->changed(listener->context, map_key_of(detail), detail, time) : 0;
}

/* Once for each round of samples, so that no sum mixes two rounds or lacks a process. */
static int add_up_processes(struct surveyor *surveyor)
{
    uint64_t sums[SAMPLED_SUMS] = {0};

    for (uint32_t id = 1; id <= ledger_process_count(surveyor->summary->ledger); id++) {
        struct process_state *state = &surveyor->processes[id];

        for (size_t i = 0; state->sampled && i < SAMPLED_SUMS; i++)
            sums[i] += state->latest[i];
        state->sampled = false;
    }
    for (enum measure measure = MEASURE_VSS; measure < SAMPLED_SUMS; measure++)
        if (sums[measure] && set_level(surveyor, (struct detail){SCOPE_ALL_PROCESSES, measure},
                                       surveyor->sampled_at, sums[measure], false))
            return -1;
    return 0;
}

static int take_sample(struct surveyor *surveyor, const struct process *process,
                       const struct record *record)
{
    const struct process_sample_record *sample = &record->process_sample;
    const uint64_t levels[] = {[MEASURE_VSS] = sample->vss,
                               [MEASURE_RSS] = sample->rss,
                               [MEASURE_PSS] = sample->pss,
                               [MEASURE_CGROUP_USED] = sample->cgroup_used,
                               [MEASURE_CGROUP_LIMIT] = sample->cgroup_limit};
    struct process_state *state = &surveyor->processes[process->id];

    if (state->sampled && add_up_processes(surveyor))
        return -1;
    state->sampled = true;
    surveyor->sampled_at = record->time;
    for (enum measure measure = MEASURE_VSS; measure < COUNT_OF(levels); measure++) {
        if (!levels[measure])
            continue;
        if (measure < SAMPLED_SUMS)
            state->latest[measure] = levels[measure];
        if (set_level(surveyor, (struct detail){SCOPE_PROCESS, measure, process}, record->time,
                      levels[measure], false))
            return -1;
    }
    return 0;
}

static int count_block(struct surveyor *surveyor, const struct process *process,
                       const struct block *block, uint64_t change, uint64_t time)
{
    const struct book *now = block->site->book;
    const struct book *book = process_find_book(process, now->layer, now->device);
    const char *library = callers_library(&surveyor->callers, block->site);
    bool on_device = now->layer == LAYER_HAL && now->device != DEVICE_HOST;
    enum measure total = on_device ? MEASURE_DEVICE : MEASURE_HEAP;
    const struct detail levels[] = {
        {SCOPE_BOOK, MEASURE_LIVE, process, book},
        {SCOPE_LIBRARY, MEASURE_LIVE, process, book, library},
        {SCOPE_PROCESS, total, process},
    };
    bool has_total = on_device || now->layer == LAYER_HEAP;

    /* A book that began after the range is not the summary's. */
    if (!book || !library)
        return library ? 0 : -1;
    for (size_t i = 0; i < (has_total ? COUNT_OF(levels) : 2); i++)
        if (set_level(surveyor, levels[i], time, change, true))
            return -1;
    if (!has_total)
        return 0;
    surveyor->processes[process->id].held[total] += change;
    change -= surveyor->ended[total];
    surveyor->ended[total] = 0;
    return set_level(surveyor, (struct detail){SCOPE_ALL_PROCESSES, total}, time, change, true);
}

/* A pool also shrinks with no call of its own, when a segment goes back to the driver. */
static int follow_pools(struct surveyor *surveyor, const struct process *process,
                        const struct event *event)
{
    array_for_each (each, &event->process->books) {
        const struct book *now = *each;

        if (!now->visible || !now->pool.has_reserved)
            continue;
        const struct book *book = process_find_book(process, now->layer, now->device);
        if (book &&
            set_level(surveyor, (struct detail){SCOPE_BOOK, MEASURE_RESERVED, process, book},
                      event->record->time, now->pool.reserved_bytes, false))
            return -1;
    }
    return 0;
}

static void end_process(struct surveyor *surveyor, const struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(surveyor->ended); i++)
        surveyor->ended[i] += surveyor->processes[process->id].held[i];
}

static int on_event(void *context, const struct event *event)
{
    struct surveyor *surveyor = context;
    const struct record *record = event->record;
    const struct block *block = event->block, *replaced = event->replaced;
    bool is_listed =
        event->process && record->process <= ledger_process_count(surveyor->summary->ledger);
    const struct process *process =
        is_listed ? ledger_process(surveyor->summary->ledger, record->process) : NULL;

    if (record->kind == RECORD_SYSTEM_SAMPLE)
        return add_up_processes(surveyor)
                   ?: set_level(surveyor, (struct detail){SCOPE_SYSTEM, MEASURE_USED}, record->time,
                                record->system_sample.used, false);
    if (process && record->kind == RECORD_PROCESS_SAMPLE)
        return take_sample(surveyor, process, record);
    if (process && record->kind == RECORD_PROCESS_END)
        end_process(surveyor, process);
    if (!process || (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE &&
                     record->kind != RECORD_VIRTUAL))
        return 0;
    if (follow_pools(surveyor, process, event))
        return -1;
    if (!block || record->kind == RECORD_VIRTUAL)
        return 0;
    if (replaced && count_block(surveyor, process, replaced, -replaced->size, record->time))
        return -1;
    return count_block(surveyor, process, block,
                       record->kind == RECORD_ALLOC ? block->size : -block->size, record->time);
}

/* No level is known before the cut, so a range starts there with what was carried. */
static int on_block_carried(void *context, const struct block *block, uint64_t time)
{
    struct surveyor *surveyor = context;
    const struct ledger *ledger = surveyor->summary->ledger;
    uint32_t id = block->site->book->process->id;

    if (id > ledger_process_count(ledger))
        return 0;
    struct process_state *states[] = {surveyor->processes, &surveyor->processes[id]};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        states[i]->has_range &= states[i]->range.to >= time;
        states[i]->range.from = MAX(states[i]->range.from, time + 1);
    }
    return count_block(surveyor, ledger_process(ledger, id), block, block->size, time);
}

static int compare_details(const void *left, const void *right)
{
    const struct detail *a = left, *b = right;
    int order = COMPARE(a->process ? a->process->id : 0, b->process ? b->process->id : 0)
                    ?: COMPARE(!!a->book, !!b->book);

    if (!order && a->book && b->book)
        order = book_order(a->book, b->book);
    return order ?: COMPARE(a->scope, b->scope) ?: COMPARE(a->measure, b->measure) ?:
           COMPARE(b->gauge.end, a->gauge.end) ?: strcmp(a->library ?: "", b->library ?: "");
}

static int survey(detail_list *details, const struct summary *summary, uint64_t at,
                  const struct level_listener *listener)
{
    struct surveyor surveyor = {
        summary,
        CALLERS_OF(summary),
        MAP_OF(struct detail),
        calloc(ledger_process_count(summary->ledger) + 1, sizeof(struct process_state)),
        .listener = listener,
        .at = at};
    struct observer observer = {
        .event = on_event, .block_carried = on_block_carried, .context = &surveyor};
    struct summary all_time = *summary;
    const struct detail *detail;

    if (!surveyor.processes)
        return fail_no_memory();
    all_time.options.filter.steps = (struct step_choice){0};
    all_time.options.filter.from = all_time.options.filter.to = (struct instant){0};
    int status = find_ranges(&surveyor) ?: summary_replay(&all_time, &observer, NULL) ?:
                 add_up_processes(&surveyor);
    map_for_each (detail, &surveyor.details)
        if (!status && detail->gauge.in_range)
            status = array_push(details, *detail);
    array_sort(details, compare_details);
    map_clear(&surveyor.details);
    callers_free(&surveyor.callers);
    free(surveyor.processes);
    return status;
}

int details_of(detail_list *details, const struct summary *summary, uint64_t at)
{
    return survey(details, summary, at, NULL);
}

int details_follow(const struct summary *summary, const struct level_listener *listener)
{
    detail_list details = {0};
    int status = survey(&details, summary, UINT64_MAX, listener);

    array_free(&details);
    return status;
}

#include "analysis/loop_evidence.h"

/* Later ones are ignored: a job that starts a thread for each request would add them for ever. */
#define MAX_THREADS 4096
#define MAX_SITES (1 << 17)
#define WATCHED_RUNS 32

void loop_evidence_init(struct loop_evidence *evidence)
{
    *evidence = (struct loop_evidence){
        .site_by_stack = MAP_OF(uint32_t),
        .threads = MAP_OF(struct loop_thread),
        .watched = MAP_OF(uint32_t),
    };
}

void loop_evidence_free(struct loop_evidence *evidence)
{
    array_free(&evidence->sites);
    map_clear(&evidence->site_by_stack);
    map_clear(&evidence->threads);
    map_clear(&evidence->watched);
}

/* One exception does not change the habit. The first turn of a loop is often one. */
static bool habit_keeps(struct habit *habit, uint64_t value)
{
    bool kept = !habit->count || value == habit->usual;

    if (habit->count++ < 2 || value == habit->last)
        habit->usual = value;
    habit->last = value;
    habit->misses += !kept;
    return kept;
}

static struct loop_site *site_numbered(const struct loop_evidence *evidence, uint32_t number)
{
    return &evidence->sites.items[number - 1];
}

static void end_gap(struct loop_site *site, uint64_t gap)
{
    if (habit_keeps(&site->gap, gap))
        site->usual_gaps_sum += gap;
    site->gaps_sum += (double)gap;
    site->gap_squares_sum += (double)gap * (double)gap;
    habit_keeps(&site->length, site->run_length);
    if (site->runs <= WATCHED_RUNS)
        site->watched_gaps_sum += gap;
}

static int watch_block(struct loop_evidence *evidence, uint32_t number, uint64_t address)
{
    struct loop_site *site = site_numbered(evidence, number);

    if (site->runs > WATCHED_RUNS + 1)
        return 0;
    const uint32_t *watcher = map_find(&evidence->watched, site->watched_address);
    if (watcher && *watcher == number)
        map_remove(&evidence->watched, site->watched_address);
    if (site->runs > WATCHED_RUNS)
        return 0;

    uint32_t *entry = map_ensure(&evidence->watched, address);
    if (!entry)
        return -1;
    *entry = number;
    site->watched_address = address;
    return 0;
}

static int start_run(struct loop_evidence *evidence, const struct loop_thread *thread,
                     uint32_t number, const struct memory_record *call)
{
    struct loop_site *site = site_numbered(evidence, number);

    if (site->runs) {
        end_gap(site, thread->now.allocations - site->run_start);
        habit_keeps(&site->before, thread->last_site);
    }
    if (thread->last_site)
        habit_keeps(&site_numbered(evidence, thread->last_site)->after, number);
    habit_keeps(&site->size, call->size);
    site->runs++;
    site->run_start = thread->now.allocations;
    site->run_length = 0;
    site->frees_before_run = thread->now.frees - thread->at_last_allocation.frees;
    return watch_block(evidence, number, call->address);
}

static int count_allocation(struct loop_evidence *evidence, struct loop_thread *thread,
                            uint32_t number, const struct record *record, uint64_t position)
{
    struct loop_site *site = site_numbered(evidence, number);
    bool continues_run =
        thread->last_site == number && thread->now.frees == thread->at_last_allocation.frees;

    thread->now.allocations++;
    if (!continues_run && start_run(evidence, thread, number, &record->memory))
        return -1;
    if (!site->allocations++) {
        site->first = thread->now;
        site->first_time = record->time;
        site->is_heap = record->memory.layer == LAYER_HEAP;
    }
    site->last_time = record->time;
    site->run_length++;
    site->last = thread->at_last_allocation = thread->now;
    site->last_position = position;
    thread->last_site = number;
    thread->last_address = record->memory.address;
    return 0;
}

static int add_site(struct loop_evidence *evidence, uint32_t tid, uint32_t stack)
{
    if (!map_ensure(&evidence->threads, tid) ||
        array_push(&evidence->sites, (struct loop_site){tid, stack}))
        return -1;
    uint32_t *number = map_ensure(&evidence->site_by_stack, pack_pair(tid, stack));
    if (number)
        *number = evidence->sites.count;
    return number ? 0 : -1;
}

static bool has_room(const struct loop_evidence *evidence, uint32_t tid)
{
    return evidence->sites.count < MAX_SITES &&
           (evidence->threads.count < MAX_THREADS || map_find(&evidence->threads, tid));
}

static int on_allocation(struct loop_evidence *evidence, const struct record *record,
                         uint64_t position)
{
    uint32_t tid = record->tid, stack = record->memory.stack;
    const uint32_t *known = map_find(&evidence->site_by_stack, pack_pair(tid, stack));

    if (!known && !has_room(evidence, tid))
        return 0;
    if (!known && add_site(evidence, tid, stack))
        return -1;
    return count_allocation(evidence, map_find(&evidence->threads, tid),
                            known ? *known : evidence->sites.count, record, position);
}

static void end_watch(struct loop_evidence *evidence, uint64_t address)
{
    const uint32_t *number = map_find(&evidence->watched, address);

    if (!number)
        return;
    struct loop_site *site = site_numbered(evidence, *number);
    const struct loop_thread *owner = map_find(&evidence->threads, site->tid);
    site->held_sum += owner->now.allocations - site->run_start;
    map_remove(&evidence->watched, address);
}

static void on_free(struct loop_evidence *evidence, const struct record *record)
{
    struct loop_thread *thread = map_find(&evidence->threads, record->tid);

    end_watch(evidence, record->memory.address);
    if (!thread)
        return;
    thread->now.frees++;
    if (record->memory.address == thread->last_address)
        site_numbered(evidence, thread->last_site)->freed_at_once++;
}

int loop_evidence_push(struct loop_evidence *evidence, const struct record *record,
                       uint64_t position)
{
    if (record->kind == RECORD_FREE)
        on_free(evidence, record);
    /* Without stacks all sites would look like one, and each allocation like a step. */
    if (record->kind == RECORD_ALLOC && certain_stack(&record->memory))
        return on_allocation(evidence, record, position);
    return 0;
}

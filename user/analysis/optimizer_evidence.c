/* Notes each optimizer call, and what its thread did since the one before. */
#include "analysis/optimizer_steps.h"
#include "base/text.h"

#include <xxhash.h>

#define STEP_PREFIX "Optimizer.step#"
#define ZERO_GRAD_PREFIX "Optimizer.zero_grad#"
/* The second iteration is taken to be over by then, even if the first call never came again. */
#define MAX_CALLS_TO_COME_ROUND 16

struct optimizer_thread {
    uint64_t depth; /* ranges open within its call, with the call's own; 0 outside one */
    struct optimizer_call call;
    uint64_t call_index;
    uint32_t lead;
    bool worked;
};

void optimizer_evidence_init(struct optimizer_evidence *evidence, struct spool_store *store,
                             struct moment process_start)
{
    *evidence = (struct optimizer_evidence){
        .calls = SPOOL_OF(struct optimizer_call, store),
        .threads = MAP_OF(struct optimizer_thread),
        .first_seen = MAP_OF(struct moment),
        .process_start = process_start,
    };
}

void optimizer_evidence_free(struct optimizer_evidence *evidence)
{
    spool_free(&evidence->calls);
    map_clear(&evidence->threads);
    map_clear(&evidence->first_seen);
}

static int look_for_loop_start(struct optimizer_evidence *evidence, uint64_t key, struct moment now)
{
    if (evidence->came_round || !key)
        return 0;
    if (evidence->calls.count) {
        const struct moment *first = map_find(&evidence->first_seen, key);
        struct moment *start = &evidence->loop_start;

        if (first && (!start->position || first->position < start->position))
            *start = *first;
        return 0;
    }
    struct moment *first = map_ensure(&evidence->first_seen, key);
    if (first && !first->position)
        *first = now;
    return first ? 0 : -1;
}

static void check_for_second_round(struct optimizer_evidence *evidence,
                                   const struct optimizer_call *call)
{
    if ((call->after_work && call->key == evidence->first_key) ||
        evidence->calls.count > MAX_CALLS_TO_COME_ROUND) {
        evidence->came_round = true;
        map_clear(&evidence->first_seen);
    }
}

static int on_call(struct optimizer_evidence *evidence, struct optimizer_call call, bool has_stack)
{
    struct optimizer_thread *thread = map_ensure(&evidence->threads, call.tid);

    if (!thread)
        return -1;
    /* No call can be inside one with the same stack, so the end of that one was missed. */
    if (thread->depth && has_stack && thread->call.key == call.key)
        thread->depth = 0;
    call.nested = thread->depth++;
    call.lead = thread->lead;
    call.after_work = thread->worked;
    thread->lead = thread->worked = 0;
    if (!call.nested) {
        thread->call = call;
        thread->call_index = evidence->calls.count;
    }
    if (!evidence->calls.count)
        evidence->first_key = call.key;
    if (spool_push(&evidence->calls, &call))
        return -1;
    check_for_second_round(evidence, &call);
    return 0;
}

static int on_range_start(struct optimizer_evidence *evidence, const struct record *record,
                          struct moment now)
{
    const struct mark_record *mark = &record->mark;
    const char *message = mark->message ?: "";
    bool is_torch = mark->source == MARK_RECORD_FUNCTION;
    uint64_t label = XXH3_64bits(message, strlen(message)), key = label + mark->stack;

    if (is_torch && text_starts_with(message, STEP_PREFIX))
        return on_call(evidence, (struct optimizer_call){label, key, now, .tid = record->tid},
                       mark->stack);

    struct optimizer_thread *thread = map_find(&evidence->threads, record->tid);
    if (thread) {
        thread->depth += thread->depth && is_torch;
        thread->worked |= !text_starts_with(message, ZERO_GRAD_PREFIX);
    }
    return look_for_loop_start(evidence, key, now);
}

static int on_range_end(struct optimizer_evidence *evidence, uint32_t tid, struct moment now)
{
    struct optimizer_thread *thread = map_find(&evidence->threads, tid);

    if (!thread || !thread->depth || --thread->depth)
        return 0;
    thread->call.end = now;
    thread->lead = thread->worked = 0;
    return spool_replace(&evidence->calls, thread->call_index, &thread->call);
}

static int on_allocation(struct optimizer_evidence *evidence, const struct record *record,
                         struct moment now)
{
    struct optimizer_thread *thread = map_find(&evidence->threads, record->tid);

    if (thread) {
        thread->worked = true;
        thread->lead = thread->lead ?: certain_stack(&record->memory);
    }
    return look_for_loop_start(evidence, certain_stack(&record->memory), now);
}

/* The end of a call may be among them, and every later call would then seem nested. */
static void on_lost_events(struct optimizer_evidence *evidence)
{
    struct optimizer_thread *thread;

    map_for_each (thread, &evidence->threads)
        *thread = (struct optimizer_thread){.worked = true};
}

int optimizer_evidence_push(struct optimizer_evidence *evidence, const struct record *record,
                            uint64_t position)
{
    struct moment now = {position, record->time};

    if (record->kind == RECORD_ALLOC)
        return on_allocation(evidence, record, now);
    if (record->kind == RECORD_RANGE_START)
        return on_range_start(evidence, record, now);
    if (record->kind == RECORD_RANGE_END && record->mark.source == MARK_RECORD_FUNCTION)
        return on_range_end(evidence, record->tid, now);
    if (record->kind == RECORD_LOSS)
        on_lost_events(evidence);
    return 0;
}

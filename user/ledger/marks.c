/* Marks and ranges, and the steps that they make. */
#include "ledger/ledger_state.h"

static bool starts_step(const struct step_plan *plan, const struct record *record)
{
    return (plan->method == STEP_BY_MSTX_RANGE || plan->method == STEP_BY_MESSAGE) &&
           mark_starts_step(record, plan->message);
}

/* PyTorch's ranges need pairing only if one of them can be a step. */
static bool is_paired(const struct step_plan *plan, enum mark_source source)
{
    return source == MARK_MSTX || (plan->method == STEP_BY_MESSAGE && plan->has_torch_ends);
}

/* Drops the range of a step that was left open, and those left open inside it. */
static void abandon_step_range(struct process *process)
{
    struct range range;

    while (process->step_is_range && ranges_end(&process->ranges, process->steps.open.tid,
                                                process->step_range_source, &range))
        process->step_is_range = !range.step;
}

/* A span that reaches into a chosen step is wanted whole, so observers get all of PyTorch's. */
static int announce_mark(struct ledger *ledger, const struct event *event, bool chosen)
{
    if (!chosen && event->record->mark.source == MARK_RECORD_FUNCTION)
        return ledger_announce(ledger, event);
    return ledger_announce_call(ledger, event, chosen);
}

int ledger_on_mark(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct steps *steps = &process->steps;
    enum mark_source source = record->mark.source;
    bool opens_range = record->kind == RECORD_RANGE_START && is_paired(steps->plan, source);
    struct event event = {record, process};

    ledger->totals.unreadable_messages += process->visible && record->mark.unreadable;
    if (starts_step(steps->plan, record)) {
        abandon_step_range(process);
        if (steps_start(steps, record->tid, record->time))
            return -1;
        process->step_is_range = opens_range;
        process->step_range_source = source;
        event.range.step = steps->latest;
    }
    event.range.chosen = steps->open.chosen;
    if (opens_range && ranges_start(&process->ranges, record->tid, source, &event.range))
        return -1;
    return announce_mark(ledger, &event, event.range.chosen);
}

int ledger_on_range_end(struct ledger *ledger, struct process *process, const struct record *record)
{
    struct event event = {record, process, .range.chosen = process->steps.open.chosen};
    enum mark_source source = record->mark.source;

    if (!ranges_end(&process->ranges, record->tid, source, &event.range) && source == MARK_MSTX)
        return 0;
    if (event.range.step) {
        process->step_is_range = false;
        if (steps_end(&process->steps, record->time))
            return -1;
    }
    return announce_mark(ledger, &event, event.range.chosen);
}

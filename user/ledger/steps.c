#include "ledger/steps.h"

static struct step no_step(const struct steps *steps)
{
    return (struct step){.chosen = !steps->choice->spans.count && !steps->out_of_range};
}

void steps_init(struct steps *steps, const struct record *new_process, const struct step_plan *plan,
                const struct step_choice *choice, struct step_listener listener)
{
    static const struct step_plan mstx_ranges = {STEPS_MSTX, STEP_BY_MSTX_RANGE};

    *steps = (struct steps){
        .plan = plan ?: &mstx_ranges,
        .choice = choice,
        .listener = listener,
        .pid = new_process->new_process.pid,
        .origin = new_process->time,
    };
    steps->later_cuts.spool = &steps->plan->cuts;
    steps->open = no_step(steps);
    if (plan)
        steps->per_row =
            howmany(step_choice_count(choice, plan->earlier_count + 1, plan->count), MAX_STEP_ROWS)
                ?: 1;
}

int steps_end(struct steps *steps, uint64_t time)
{
    struct step ended = steps->open;

    steps->open = no_step(steps);
    if (!ended.number || !ended.chosen)
        return 0;
    steps->chosen_until = time;
    return steps->listener.ended(steps->listener.context, &ended, time);
}

static void open_step(struct steps *steps, uint32_t number, uint32_t tid, uint64_t time)
{
    steps->latest = number;
    steps->open = (struct step){
        .number = number,
        .group = steps->per_row ? (number - 1) / steps->per_row + 1 : 0,
        .tid = tid,
        .chosen = !steps->out_of_range && step_choice_count(steps->choice, number, number),
        .start = time,
    };
}

int steps_start(struct steps *steps, uint32_t tid, uint64_t time)
{
    if (steps_end(steps, time))
        return -1;
    open_step(steps, steps->latest + 1, tid, time);
    return 0;
}

void steps_resume(struct steps *steps, uint32_t latest, bool is_open, uint32_t tid, uint64_t start)
{
    steps->latest = steps->dropped = latest;
    if (is_open)
        open_step(steps, latest, tid, start);
}

void steps_mark_as_partial(struct steps *steps)
{
    steps->open.group = 0;
    steps->open.is_partial = steps->open.number;
    if (steps->choice->spans.count)
        steps->open.chosen = false;
}

uint32_t periods_begun(uint64_t origin, uint64_t period_ns, uint64_t time)
{
    return MIN((time - origin) / period_ns + 1, UINT32_MAX);
}

/* Periods in which the process did nothing are passed over at once: there can be millions. */
static int follow_time(struct steps *steps, uint64_t time)
{
    uint64_t period = steps->plan->period_ns;

    if (steps->open.number && time - steps->open.start < period)
        return 0;
    uint32_t number = periods_begun(steps->origin, period, time);
    uint64_t start = steps->origin + (number - 1) * period;
    if (number == steps->latest)
        return 0;
    if (steps_end(steps, steps->open.start + period))
        return -1;
    if (!steps->out_of_range && step_choice_count(steps->choice, steps->latest + 1, number - 1))
        steps->chosen_until = start;
    open_step(steps, number, steps->pid, start);
    return 0;
}

static int follow_cuts(struct steps *steps, uint64_t position)
{
    struct cut *cut = &steps->next_cut;

    for (;; steps->has_next_cut = false) {
        int found = steps->has_next_cut ? 1 : spool_next(&steps->later_cuts, cut);

        if (found <= 0)
            return found;
        steps->has_next_cut = true;
        if (cut->position > position)
            return 0;
        if (cut->starts_step ? steps_start(steps, cut->tid, cut->time)
                             : steps_end(steps, cut->time))
            return -1;
    }
}

static int follow_site(struct steps *steps, const struct record *record, uint64_t position)
{
    const struct loop_anchor *anchor = &steps->plan->anchor;
    bool is_free = record->kind == RECORD_FREE;
    bool is_allocation = record->kind == RECORD_ALLOC && certain_stack(&record->memory);

    if (record->tid != anchor->tid || (!is_free && !is_allocation))
        return 0;
    if (position > anchor->last_position &&
        (is_allocation || steps->trailing_frees++ >= anchor->trailing_frees))
        return steps_end(steps, record->time);

    bool continues_run = steps->in_anchor_run && !anchor->each_allocation;
    steps->in_anchor_run = is_allocation && record->memory.stack == anchor->stack;
    return steps->in_anchor_run && !continues_run ? steps_start(steps, record->tid, record->time)
                                                  : 0;
}

int steps_advance(struct steps *steps, const struct record *record, uint64_t position)
{
    switch (steps->plan->method) {
    case STEP_BY_CALL:
        return record->kind == RECORD_STEP_CALL ? steps_start(steps, record->tid, record->time) : 0;
    case STEP_BY_CUTS:
        return steps->has_next_cut && steps->next_cut.position > position
                   ? 0
                   : follow_cuts(steps, position);
    case STEP_BY_SITE:
        return follow_site(steps, record, position);
    case STEP_BY_TIME:
        return follow_time(steps, record->time);
    default:
        return 0;
    }
}

int steps_finish(struct steps *steps, uint64_t time)
{
    if (steps->plan->method == STEP_BY_TIME ? follow_time(steps, time)
                                            : follow_cuts(steps, UINT64_MAX))
        return -1;
    return steps_end(steps, time);
}

void steps_set_in_range(struct steps *steps, bool in_range)
{
    uint32_t number = steps->open.number;

    steps->out_of_range = !in_range;
    steps->open.chosen = number ? in_range && step_choice_count(steps->choice, number, number)
                                : no_step(steps).chosen;
}

int steps_stop(struct steps *steps, uint64_t time)
{
    if (steps->plan->method == STEP_BY_TIME && follow_time(steps, time))
        return -1;
    return steps_end(steps, time);
}

bool mark_starts_step(const struct record *record, const char *message)
{
    const struct mark_record *mark = &record->mark;

    if (!message && (record->kind != RECORD_RANGE_START || mark->source != MARK_MSTX))
        return false;
    return mark->message && !strcmp(mark->message, message ?: STEP_MESSAGE);
}

bool steps_are_over(const struct steps *steps)
{
    return !steps->open.number && steps->latest == steps->plan->count;
}

bool steps_are_windows(const struct steps *steps)
{
    return steps->plan->source == STEPS_NONE;
}

uint32_t steps_count(const struct steps *steps)
{
    return steps_are_windows(steps) ? 0 : steps->latest;
}

bool steps_chosen_since(const struct steps *steps, uint64_t time)
{
    return steps->open.chosen || steps->chosen_until > time;
}

#include "analysis/timeline.h"

#include "analysis/verdict.h"
#include "base/hot_path.h"
#include "ledger/carry.h"

#define TIME_SAMPLES 4096
#define BRIEF_SHARE 8   /* without steps, a brief life is an eighth of the run at most */
#define CLOSING_SHARE 8 /* and the teardown is its last eighth */
#define STARTUP_SHARE 5
#define MIN_STARTUP_STEPS 2
#define MAX_STARTUP_STEPS 10
#define MAX_LOADING_NS (300 * NS_PER_SECOND)
#define WARM_SHARE 20 /* a job is still starting until it has made a twentieth of its frees */

void carry_activity(struct carrier *carrier, struct activity *activity)
{
    CARRY(carrier, activity->allocations);
    CARRY(carrier, activity->frees);
    CARRY(carrier, activity->frees_at_work);
    CARRY_TIME(carrier, activity->first_allocation);
    CARRY_TIME(carrier, activity->last_work);
}

RARE_PATH static int note_other_record(activity_list *activities, const struct record *record)
{
    struct carrier carrier;

    if (record->kind == RECORD_PROCESS)
        return array_push(activities, (struct activity){.end = record->time});
    struct activity *activity = &activities->items[record->process - 1];
    if (is_carried(record, CARRIED_ACTIVITY)) {
        carry_activity(carrier_to_read(&carrier, record), activity);
        activity->cut_at = record->time;
    }
    activity->ended = record->kind == RECORD_PROCESS_END;
    return 0;
}

int activities_push(activity_list *activities, const struct record *record)
{
    size_t index = (size_t)record->process - 1;

    if (index >= activities->count || activities->items[index].ended)
        return record->kind == RECORD_PROCESS ? note_other_record(activities, record) : 0;

    struct activity *activity = &activities->items[index];
    activity->end = record->time;
    if (record->kind == RECORD_FREE) {
        activity->frees++;
        return 0;
    }
    if (record->kind != RECORD_ALLOC && record->kind != RECORD_LAUNCH)
        return note_other_record(activities, record);
    if (record->kind == RECORD_ALLOC && !activity->allocations++)
        activity->first_allocation = record->time;
    activity->last_work = record->time;
    activity->frees_at_work = activity->frees;
    return 0;
}

void activities_finish(activity_list *activities, uint64_t time)
{
    array_for_each (activity, activities)
        if (!activity->ended)
            activity->end = time;
}

bool shows_its_work(const struct activity *activity)
{
    return activity->frees_at_work >= activity->allocations / 4 && activity->frees_at_work;
}

static struct step_span chosen_steps(const struct steps *steps)
{
    struct step_span all = {steps->choice->spans.count ? UINT32_MAX : 1,
                            steps->choice->spans.count ? 0 : UINT32_MAX};

    array_for_each (span, &steps->choice->spans)
        all = (struct step_span){MIN(all.first, span->first), MAX(all.last, span->last)};
    all.last = (uint32_t)MIN(all.last, steps->plan->count);
    return all;
}

static void set_tick(struct timeline *timeline, uint64_t tick_ns)
{
    const struct activity *activity = timeline->activity;

    timeline->tick_ns = tick_ns;
    uint64_t samples = timeline_sample_at(timeline, timeline->end_ns) + 1;
    uint64_t work_samples = timeline_sample_at(timeline, activity->last_work) + 1;
    timeline->brief_age = samples / BRIEF_SHARE;
    timeline->turn_age = samples / HISTORY_POINTS;
    timeline->startup_samples = samples / STARTUP_SHARE;
    timeline->closing_from =
        timeline->goes_on ? UINT64_MAX : MIN(samples - samples / CLOSING_SHARE, work_samples);
    timeline->idle_from = shows_its_work(activity) && work_samples < samples ? work_samples : 0;
}

static void start_by_time(struct timeline *timeline, const struct process *process,
                          const struct filter *filter)
{
    const struct activity *activity = timeline->activity;
    const struct steps *steps = &process->steps;
    struct step_span windows = chosen_steps(steps);
    uint64_t period = steps->plan->period_ns;
    uint64_t from = MAX(filter->from.time, steps->origin + (MAX(windows.first, 1) - 1) * period);
    if (!filter_takes_carried(filter))
        from = MAX(from, activity->cut_at);
    uint64_t start = MAX(activity->first_allocation, from), end = activity->end;
    uint64_t work_end = MAX(activity->last_work, start);

    end = MAX(start, MIN(MIN(end, filter_end_time(filter)), steps->origin + windows.last * period));
    timeline->saw_start &= from <= activity->first_allocation;
    /* A job that was starting when it fell silent may just have finished loading. */
    if (shows_its_work(activity) && work_end < end &&
        (!timeline->saw_start || end - work_end <= (end - start) / 3))
        end = work_end;
    timeline->start_ns = start;
    timeline->end_ns = end;
    timeline->too_short =
        timeline->has_times ? end - start < MIN_JUDGED_NS : activity->allocations < HISTORY_POINTS;
    set_tick(timeline, (end - start) / TIME_SAMPLES + 1);
}

void timeline_start(struct timeline *timeline, const struct process *process,
                    const struct activity *activity, const struct filter *filter, bool has_times)
{
    *timeline = (struct timeline){
        .started = true,
        .by_time = steps_are_windows(&process->steps),
        .has_times = has_times,
        .saw_start = !process->attached_late,
        .activity = activity,
        .brief_age = 1,
        .turn_age = 1,
        .closing_from = UINT64_MAX,
        .last_step = chosen_steps(&process->steps).last,
    };
    if (timeline->by_time)
        start_by_time(timeline, process, filter);
}

void timeline_resume_ticks(struct timeline *timeline, uint64_t earlier_tick_ns)
{
    uint64_t least = (timeline->end_ns - timeline->start_ns) / TIME_SAMPLES + 1;
    uint64_t tick_ns = MAX(earlier_tick_ns, 1);

    for (timeline->halvings = 0; tick_ns < least; timeline->halvings++)
        tick_ns *= 2;
    set_tick(timeline, tick_ns);
}

void timeline_leave_open(struct timeline *timeline, bool by_time)
{
    timeline->goes_on = true;
    timeline->last_step = UINT32_MAX;
    if (!by_time)
        return;
    timeline->by_time = true;
    timeline->start_ns = timeline->activity->first_allocation;
    timeline->end_ns = MAX(timeline->activity->end, timeline->start_ns);
    timeline_resume_ticks(timeline, 1);
}

void timeline_reach_step(struct timeline *timeline, uint32_t step)
{
    if (!timeline->first_step) {
        timeline->first_step = step;
        timeline->closing_from = MAX(timeline->last_step, step) - step;
    }
    timeline->samples = MAX(timeline->samples, step - timeline->first_step);
}

void timeline_advance(struct timeline *timeline, const struct process *process,
                      const struct record *call)
{
    const struct step *open = &process->steps.open;

    if (!timeline->by_time) {
        if (open->number && open->chosen)
            timeline_reach_step(timeline, open->number);
        return;
    }
    timeline->samples = timeline_sample_at(timeline, call->time) + (call->time > timeline->end_ns);
    if (call->kind == RECORD_FREE && ++timeline->frees == timeline->activity->frees / WARM_SHARE)
        timeline->startup_samples = MAX(timeline->startup_samples, timeline->samples);
}

void timeline_end_step(struct timeline *timeline, const struct step *step, uint64_t time)
{
    timeline_reach_step(timeline, step->number);
    if (!timeline->samples)
        timeline->start_ns = time; /* the first step is often far slower than the rest */
    timeline->previous_end_ns = timeline->end_ns;
    timeline->end_ns = time;
    timeline->samples++;
}

static bool has_only_heap(const struct process *process)
{
    array_for_each (book, &process->books)
        if ((*book)->visible && (*book)->layer != LAYER_HEAP)
            return false;
    return true;
}

uint64_t timeline_span(const struct timeline *timeline)
{
    return timeline->by_time ? timeline->end_ns - timeline->start_ns
                             : timeline->tick_ns * timeline->samples;
}

void timeline_finish(struct timeline *timeline, const struct process *process)
{
    const struct activity *activity = timeline->activity;

    timeline->may_be_loading = !process->attached_late &&
                               process->steps.plan->source <= STEPS_INFERRED &&
                               activity->end - activity->first_allocation <= MAX_LOADING_NS;
    if (timeline->by_time) {
        timeline->samples = timeline_sample_at(timeline, timeline->end_ns) + 1;
        return;
    }
    /* The last step can stay open through the teardown, or long after the work. */
    if (timeline->samples > 2)
        timeline->tick_ns =
            (timeline->previous_end_ns - timeline->start_ns) / (timeline->samples - 2);
    timeline->brief_loop = !process->attached_late &&
                           process->steps.plan->source == STEPS_INFERRED && timeline->has_times &&
                           timeline_span(timeline) < MIN_JUDGED_NS;
    timeline->too_short =
        timeline->samples < MIN_JUDGED_STEPS || (timeline->brief_loop && has_only_heap(process));
    timeline->saw_start &= timeline->first_step <= 1;
    timeline->closing_from = MIN(timeline->closing_from, MAX(timeline->samples, 1) - 1);
    timeline->startup_samples =
        MIN(MAX(timeline->samples / STARTUP_SHARE, MIN_STARTUP_STEPS), MAX_STARTUP_STEPS);
    /* Where a pool hides the real steps, loading the weights can be the only loop in sight. */
    timeline->quiet_after_loop =
        process->steps.plan->source == STEPS_INFERRED && !shows_its_work(activity) &&
        timeline->last_step == process->steps.plan->count && timeline->samples &&
        activity->end - timeline->previous_end_ns >
            MAX(timeline->tick_ns * timeline->samples, NS_PER_SECOND);
}

uint64_t timeline_age(const struct timeline *timeline, const struct block *block, uint64_t now)
{
    const struct steps *steps = &block->site->book->process->steps;

    if (timeline->by_time)
        return timeline_sample_at(timeline, now) - timeline_sample_at(timeline, block->time);
    /* A block from between two steps belongs to the later one. */
    uint64_t born = (uint64_t)block->latest_step + !block->step_row;
    uint64_t present = (uint64_t)steps->latest + !steps->open.number;
    if (block->freed_later)
        present = MIN(present, timeline->first_step + timeline->samples);
    return present - MIN(born, present);
}

uint64_t timeline_sample_at(const struct timeline *timeline, uint64_t time)
{
    uint64_t within = MIN(MAX(time, timeline->start_ns), timeline->end_ns);

    return (within - timeline->start_ns) / MAX(timeline->tick_ns, 1);
}

/* Carries timelines and histories over a cut, so that sampling goes on as if there were none. */
#include "analysis/site_trace_state.h"
#include "analysis/summary.h"
#include "ledger/carry.h"

#include <math.h>

#define LOW_RANGE 0x1p32
#define MAX_HIGH 0x1p52
#define MAX_SAMPLES (UINT64_C(1) << 32)

static void carry_clock(struct carrier *carrier, struct timeline *timeline)
{
    CARRY_UP_TO(carrier, timeline->samples, MAX_SAMPLES);
    CARRY(carrier, timeline->tick_ns);
    CARRY(carrier, timeline->frees);
    CARRY(carrier, timeline->first_step);
    CARRY_TIME(carrier, timeline->start_ns);
    CARRY_TIME(carrier, timeline->previous_end_ns);
    CARRY_TIME(carrier, timeline->end_ns);
    CARRY(carrier, timeline->saw_start);
}

/* A sum of whole numbers, which can pass 64 bits. */
static double carry_total(struct carrier *carrier, double total)
{
    uint64_t high =
        carry_up_to(carrier, (uint64_t)MIN(total / LOW_RANGE, MAX_HIGH), (uint64_t)MAX_HIGH);

    return (double)high * LOW_RANGE +
           (double)carry_up_to(carrier, (uint64_t)fmod(total, LOW_RANGE), UINT32_MAX);
}

static void carry_figures(struct carrier *carrier, struct site_trace *trace)
{
    CARRY(carrier, trace->sampled_bytes);
    CARRY(carrier, trace->sampled_blocks);
    CARRY(carrier, trace->crest_bytes);
    CARRY(carrier, trace->frees);
    CARRY(carrier, trace->oldest_freed);
    CARRY(carrier, trace->old_frees);
    CARRY(carrier, trace->last_old_free);
    trace->total_age = carry_total(carrier, trace->total_age);
    trace->total_life_ns = carry_total(carrier, trace->total_life_ns);
    CARRY(carrier, trace->longest_age);
    CARRY(carrier, trace->longest_life_ns);
    CARRY(carrier, trace->freeing_votes);
    CARRY(carrier, trace->drops);
    CARRY(carrier, trace->dropped_blocks);
    CARRY(carrier, trace->rises_since_drop);
    CARRY(carrier, trace->most_error);
}

static int carry_history(struct carrier *carrier, struct history *history)
{
    struct history_point before = {0};

    CARRY_UP_TO(carrier, history->samples, MAX_SAMPLES);
    CARRY_UP_TO(carrier, history->thinnings, 32);
    while (history_length(history) > HISTORY_POINTS)
        history->thinnings++;
    size_t stored = carry_up_to(carrier, history->stored.count, history_length(history));
    while (history->stored.count < stored)
        if (array_push(&history->stored, before))
            return -1;
    history->stored.count = stored;
    array_for_each (point, &history->stored) {
        point->low = carry_difference(carrier, point->low, before.low);
        point->high = carry_difference(carrier, point->high, point->low);
        point->low_blocks = carry_difference(carrier, point->low_blocks, before.low_blocks);
        before = *point;
    }
    return 0;
}

static int send_site(struct tracer *tracer, const struct site *site, struct carrier *carrier,
                     const struct sink *sink)
{
    const struct book *book = site->book;
    const struct timeline *timeline = tracer_timeline(tracer, book->process);

    if (!book->visible || !site->allocations)
        return 0;
    struct site_trace *trace = tracer_trace(tracer, site, timeline);
    if (!trace)
        return -1;
    carry_number(carrier, timeline->by_time);
    carry_number(carrier, false);
    carry_figures(carrier, trace);
    if (carry_history(carrier, &trace->history) ||
        carrier_push(carrier, sink, book->process->id, 0,
                     (struct carried_record){CARRIED_HISTORY, book->layer, book->device,
                                             site->stack, .unsampled = site->unsampled}))
        return -1;
    if (!trace->freeing_stack)
        return 0;
    /* A record has room for one stack, so a second one names the freeing stack of the first. */
    carry_number(carrier, timeline->by_time);
    carry_number(carrier, true);
    return carrier_push(carrier, sink, book->process->id, 0,
                        (struct carried_record){CARRIED_HISTORY, .stack = trace->freeing_stack});
}

int tracer_carry_process(struct tracer *tracer, const struct process *process,
                         const struct sink *sink)
{
    struct timeline *timeline = tracer_timeline(tracer, process);
    struct carrier carrier;

    if (!tracer_follows(tracer, process) || !timeline->activity->allocations)
        return 0;
    if (timeline->by_time)
        timeline->samples = timeline_sample_at(timeline, timeline->end_ns);
    carry_number(carrier_to_store(&carrier, tracer->summary->duration_ns), timeline->by_time);
    carry_clock(&carrier, timeline);
    if (carrier_push(&carrier, sink, process->id, 0, (struct carried_record){CARRIED_TIMELINE}))
        return -1;
    array_for_each (book, &process->books)
        array_for_each (site, &(*book)->sites)
            if (send_site(tracer, *site, &carrier, sink))
                return -1;
    return 0;
}

/* Ticks are powers of two from one start, so that a longer run only joins neighbouring samples. */
static void take_clock(struct timeline *timeline, struct carrier *carrier)
{
    struct timeline earlier = {0};

    carry_clock(carrier, &earlier);
    if (timeline->by_time) {
        timeline_resume_ticks(timeline, earlier.tick_ns);
        timeline->samples = timeline_sample_at(timeline, carrier->now);
        timeline->frees = earlier.frees;
        return;
    }
    timeline->saw_start = earlier.saw_start;
    if (!earlier.first_step)
        return;
    timeline_reach_step(timeline, earlier.first_step);
    timeline->samples = earlier.samples;
    timeline->start_ns = earlier.start_ns;
    timeline->previous_end_ns = earlier.previous_end_ns;
    timeline->end_ns = earlier.end_ns;
}

static void rescale(struct site_trace *trace, const struct timeline *timeline)
{
    unsigned halvings = timeline->halvings;

    history_coarsen(&trace->history, halvings, timeline->samples);
    trace->oldest_freed >>= halvings;
    trace->last_old_free >>= halvings;
    trace->longest_age >>= halvings;
    trace->total_age /= (double)(UINT64_C(1) << halvings);
    /* What was long while the run was young is short by now. */
    if (timeline->by_time && trace->longest_age <= timeline->turn_age) {
        trace->old_frees = trace->last_old_free = trace->longest_age = trace->longest_life_ns = 0;
        trace->total_age = trace->total_life_ns = 0;
    }
}

static int take_history(struct tracer *tracer, const struct process *process,
                        struct carrier *carrier, bool continues)
{
    const struct timeline *timeline = tracer_timeline(tracer, process);

    if (carry_number(carrier, 0)) {
        if (continues && tracer->latest_carried)
            tracer->latest_carried->freeing_stack = carrier->source->stack;
        return 0;
    }
    const struct site *site = process_find_site(process, carrier->source);
    if (!site)
        return 0;
    struct site_trace *trace = tracer->latest_carried = tracer_trace(tracer, site, timeline);
    if (!trace)
        return -1;
    trace_take_level(trace, site);
    if (!continues)
        return 0;
    carry_figures(carrier, trace);
    if (carry_history(carrier, &trace->history))
        return -1;
    rescale(trace, timeline);
    return 0;
}

int tracer_take_carried(void *state, const struct ledger *ledger, const struct record *record)
{
    struct tracer *tracer = state;
    struct carrier carrier;

    if (!is_carried(record, CARRIED_TIMELINE) && !is_carried(record, CARRIED_HISTORY))
        return 0;
    const struct filter *filter = &tracer->summary->options.filter;
    const struct process *process = ledger_process(ledger, record->process);
    if (!process->visible || process->ended || !tracer_follows(tracer, process) ||
        !filter_takes_carried(filter) || record->time > filter_end_time(filter))
        return 0;

    struct timeline *timeline = tracer_timeline(tracer, process);
    bool by_time = carry_number(carrier_to_read(&carrier, record), 0);
    bool continues = by_time == timeline->by_time && (by_time || process->steps.plan->resumes);
    if (record->carried.part == CARRIED_HISTORY)
        return take_history(tracer, process, &carrier, continues);
    if (continues)
        take_clock(timeline, &carrier);
    else if (!timeline->by_time && !process->steps.plan->resumes &&
             tracer->summary->options.step_on)
        timeline->saw_start = false; /* another rule's steps are known only from here on */
    return 0;
}

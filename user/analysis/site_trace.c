#include "analysis/site_trace_state.h"
#include "analysis/summary.h"
#include "base/error.h"
#include "base/hot_path.h"
#include "capture/facts.h"

#define BUILD_UP_RISES 2

static void *start(const struct summary *summary)
{
    struct tracer *tracer = malloc(sizeof(*tracer));
    struct timeline *timelines = calloc(summary->activities.count + 1, sizeof(*timelines));

    if (!tracer || !timelines) {
        free(tracer);
        free(timelines);
        fail_no_memory();
        return NULL;
    }
    *tracer = (struct tracer){
        .summary = summary,
        .has_times = !dictionary_fact(&summary->dictionary, 0, FACT_NO_TIMES),
        .traces_books =
            dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN) && !summary->start.stacks,
        .timelines = timelines,
        .traces = MAP_OF(struct site_trace *),
    };
    return tracer;
}

static void release(void *state)
{
    struct tracer *tracer = state;
    struct site_trace **trace;

    map_for_each (trace, &tracer->traces) {
        if (*trace)
            history_free(&(*trace)->history);
        free(*trace);
    }
    map_clear(&tracer->traces);
    free(tracer->timelines);
    free(tracer);
}

struct timeline *tracer_timeline(struct tracer *tracer, const struct process *process)
{
    struct timeline *timeline = &tracer->timelines[process->id - 1];
    const struct summary *summary = tracer->summary;

    if (timeline->started)
        return timeline;
    timeline_start(timeline, process, &summary->activities.items[process->id - 1],
                   &summary->options.filter, tracer->has_times);
    if (tracer->clock != CLOCK_OF_PROCESS)
        timeline_leave_open(timeline, tracer->clock == CLOCK_OPEN_TIME);
    return timeline;
}

static void note_change(struct site_trace *trace)
{
    trace->crest_bytes = MAX(trace->crest_bytes, trace->bytes);
    if (trace->blocks > trace->sampled_blocks) {
        trace->rises_since_drop++;
    } else if (trace->blocks <= trace->sampled_blocks / 2 && trace->sampled_blocks) {
        if (trace->rises_since_drop >= BUILD_UP_RISES) {
            trace->drops++;
            trace->dropped_blocks += trace->sampled_blocks - trace->blocks;
        }
        trace->rises_since_drop = 0;
    }
}

/* The site has not changed since its last event, so all the samples that are due are alike. */
static int catch_up(struct site_trace *trace, const struct timeline *timeline)
{
    if (trace->history.samples >= timeline->samples)
        return 0;
    if (trace->history.samples < timeline->closing_from || !trace->history.samples)
        note_change(trace);
    trace->most_error = MAX(trace->most_error, trace->error);
    trace->sampled_bytes = trace->bytes;
    trace->sampled_blocks = trace->blocks;
    return history_extend(&trace->history, timeline->samples, trace->bytes, trace->blocks);
}

struct site_trace *tracer_trace(struct tracer *tracer, const void *subject,
                                const struct timeline *timeline)
{
    struct site_trace **trace = map_ensure(&tracer->traces, (uintptr_t)subject);

    if (trace && !*trace)
        *trace = calloc(1, sizeof(**trace));
    if (!trace || !*trace) {
        fail_no_memory();
        return NULL;
    }
    return catch_up(*trace, timeline) ? NULL : *trace;
}

void trace_take_level(struct site_trace *trace, const struct site *site)
{
    trace->bytes = site->live_bytes;
    trace->blocks = site->live_blocks;
    if (site->unsampled) {
        trace->bytes += site->book->drawn_bytes;
        trace->blocks += site->book->drawn_blocks;
    } else if (site_has_drawn_blocks(site)) {
        trace->bytes = site_estimate(site).live_bytes;
        trace->error = site_estimate_error(site);
    }
}

static struct site_trace *update(struct tracer *tracer, const struct site *site,
                                 const struct timeline *timeline)
{
    if (tracer->traces_books) {
        struct site_trace *whole = tracer_trace(tracer, site->book, timeline);

        if (!whole)
            return NULL;
        whole->bytes = site->book->live_bytes;
        whole->blocks = site->book->live_blocks;
    }
    struct site_trace *trace = tracer_trace(tracer, site, timeline);
    if (trace)
        trace_take_level(trace, site);
    if (site->book->unsampled && site_has_drawn_blocks(site) &&
        !update(tracer, site->book->unsampled, timeline))
        return NULL;
    return trace;
}

/* Boyer and Moore's vote, which finds a majority without a table. */
static void vote_for_stack(struct site_trace *trace, uint32_t stack)
{
    if (!trace->freeing_votes)
        trace->freeing_stack = stack;
    if (trace->freeing_stack == stack)
        trace->freeing_votes++;
    else
        trace->freeing_votes--;
}

static void note_free(struct site_trace *trace, const struct timeline *timeline,
                      const struct event *event)
{
    const struct record *call = event->record;
    uint64_t age = timeline_age(timeline, event->block, call->time);
    uint64_t life = call->time - event->block->time;

    if (age > timeline->brief_age && timeline->samples >= timeline->closing_from) {
        trace->old_blocks_left++;
        return;
    }
    trace->frees++;
    trace->oldest_freed = MAX(trace->oldest_freed, age);
    if (age <= timeline->turn_age)
        return;
    trace->old_frees++;
    trace->last_old_free = timeline->samples;
    trace->total_age += (double)age;
    trace->total_life_ns += (double)life;
    trace->longest_age = MAX(trace->longest_age, age);
    trace->longest_life_ns = MAX(trace->longest_life_ns, life);
    if (call->memory.stack)
        vote_for_stack(trace, call->memory.stack);
}

HOT_PATH static int on_event(void *state, const struct event *event)
{
    const struct record *record = event->record;

    if (!event->block || (record->kind != RECORD_ALLOC && record->kind != RECORD_FREE) ||
        !tracer_follows(state, event->process))
        return 0;
    struct timeline *timeline = tracer_timeline(state, event->process);
    timeline_advance(timeline, event->process, record);
    if (event->replaced && !update(state, event->replaced->site, timeline))
        return -1;

    struct site_trace *trace = update(state, event->block->site, timeline);
    if (trace && record->kind == RECORD_FREE)
        note_free(trace, timeline, event);
    return trace ? 0 : -1;
}

static int on_step_ended(void *state, const struct process *process, const struct step *step,
                         uint64_t time)
{
    timeline_end_step(tracer_timeline(state, process), step, time);
    return 0;
}

static int count_if_old(void *state, const struct block *block)
{
    if (!block->site->book->visible || !block_is_chosen(block))
        return 0;
    const struct timeline *timeline = tracer_timeline(state, block->site->book->process);
    struct site_trace *trace = tracer_trace(state, block->site, timeline);

    if (!trace)
        return -1;
    trace->old_blocks_left += timeline_age(timeline, block, timeline->end_ns) > timeline->brief_age;
    return 0;
}

static int on_process_ending(void *state, const struct process *process, uint64_t time)
{
    (void)time;
    timeline_finish(tracer_timeline(state, process), process);
    return process_walk_blocks(process, count_if_old, state);
}

const struct watcher site_tracer = {
    start,
    release,
    {.event = on_event, .step_ended = on_step_ended, .process_ending = on_process_ending},
    RECORD_BIT(RECORD_ALLOC) | RECORD_BIT(RECORD_FREE),
    tracer_take_carried};

const struct timeline *timeline_of(struct summary *summary, const struct process *process)
{
    return tracer_timeline(watch_state(&summary->watch, &site_tracer), process);
}

const struct site_trace *site_trace_of(struct summary *summary, const struct site *site)
{
    return tracer_trace(watch_state(&summary->watch, &site_tracer), site,
                        timeline_of(summary, site->book->process));
}

const struct site_trace *book_trace_of(struct summary *summary, const struct book *book)
{
    return tracer_trace(watch_state(&summary->watch, &site_tracer), book,
                        timeline_of(summary, book->process));
}

#include "analysis/verdict.h"

#include "analysis/loading.h"
#include "analysis/site_trace.h"
#include "analysis/summary.h"
#include "base/error.h"
#include "capture/facts.h"

#include <math.h>

#define NS_PER_HOUR (3600.0 * NS_PER_SECOND)
#define SUSPICIOUS_RISES 3 /* one short of a leak */

/* The events that one process may have lost. */
struct missing {
    uint64_t events, until;
};

struct ruling {
    enum verdict verdict;
    const char *reason;
    bool may_leak;
};

static const char too_short_by_steps[] = "too few steps";
static const char too_short_by_time[] = "no steps, and too little time";
static const char lost_events[] = "lost events could explain it";

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        [VERDICT_UNKNOWN] = "unknown",     [VERDICT_LEAK] = "leak",
        [VERDICT_BOUNDED] = "bounded",     [VERDICT_LATE_RELEASE] = "late_release",
        [VERDICT_STARTUP] = "startup",     [VERDICT_CACHE] = "cache",
        [VERDICT_TRANSIENT] = "transient",
    };

    return names[verdict];
}

/* Each lost free leaves one block behind, and none that was allocated after the loss. */
static bool loss_explains(const struct growth *growth, const struct timeline *timeline,
                          struct missing missing)
{
    uint64_t middle = growth->from + (timeline->samples - growth->from) / 2;

    return missing.events && !growth->in_size && growth->blocks / 2 <= missing.events &&
           timeline_sample_at(timeline, missing.until) >= middle / 2;
}

static bool is_transient(const struct site_trace *trace, const struct timeline *timeline)
{
    size_t length = history_length(&trace->history), empty = 0;

    if (!trace->frees || trace->oldest_freed > timeline->brief_age || trace->old_blocks_left)
        return false;
    for (size_t i = 0; timeline->by_time && i < length; i++)
        empty += history_at(&trace->history, i).low_blocks <= 1; /* the latest result may be held */
    return !timeline->by_time || empty >= length / 2;
}

static bool is_released_late(const struct site_trace *trace)
{
    bool again = trace->drops > 1 || (trace->drops && trace->rises_since_drop > 1);

    return again && trace->old_frees && trace->dropped_blocks >= trace->old_frees * 3 / 4;
}

static bool is_startup(const struct site_trace *trace, const struct timeline *timeline,
                       const struct growth *growth)
{
    return timeline->saw_start && trace->old_blocks_left && trace->crest_bytes &&
           growth->to + 1 < timeline->startup_samples + history_stride(&trace->history) &&
           (timeline->by_time ? trace->oldest_freed <= timeline->brief_age
                              : trace->last_old_free <= timeline->startup_samples);
}

static struct ruling rule_on_short_run(const struct site_trace *trace,
                                       const struct timeline *timeline, const struct growth *growth)
{
    if (is_transient(trace, timeline) && !growth->rises)
        return (struct ruling){VERDICT_TRANSIENT, "its blocks are soon freed"};
    if (!timeline->by_time && is_startup(trace, timeline, growth) && !growth->rises)
        return (struct ruling){VERDICT_STARTUP, "it came at the start and stayed"};
    if (timeline->by_time)
        return (struct ruling){VERDICT_UNKNOWN, too_short_by_time};
    if (timeline->samples >= MIN_JUDGED_STEPS)
        return (struct ruling){VERDICT_UNKNOWN, "the inferred steps took too little time"};
    /* The first step's blocks are no rise. */
    return (struct ruling){VERDICT_UNKNOWN, too_short_by_steps,
                           growth->trend != TREND_LEVEL && growth->rises + 1 >= SUSPICIOUS_RISES};
}

static struct ruling rule_on_growth(const struct growth *growth, const struct timeline *timeline,
                                    struct missing missing)
{
    if (loss_explains(growth, timeline, missing))
        return (struct ruling){VERDICT_UNKNOWN, lost_events, true};
    if (growth->trend == TREND_RECENT)
        return (struct ruling){VERDICT_UNKNOWN, "it began to grow near the end", true};
    if (timeline->quiet_after_loop)
        return (struct ruling){VERDICT_BOUNDED, "it grew in one early loop, and no more"};
    return (struct ruling){VERDICT_LEAK, growth->in_size ? "its blocks keep getting larger"
                                                         : "it keeps more and more blocks"};
}

static bool grew_until_idle(const struct site_trace *trace, const struct timeline *timeline)
{
    return timeline->idle_from &&
           growth_of(&trace->history, timeline, timeline->idle_from).trend == TREND_GROWING;
}

/* A job that survives its failures stops growing only because the device is full. */
static bool stopped_by_oom(const struct site *site, const struct judgement *judgement)
{
    const struct timeline *timeline = judgement->timeline;
    const struct growth *growth = &judgement->growth;
    double pause = 2 * growth->samples_per_rise;

    if (growth->trend != TREND_LEVEL || !growth->rises || judgement->trace->old_frees)
        return false;
    array_for_each (oom, &site->book->process->ooms) {
        double sample = timeline->by_time ? (double)timeline_sample_at(timeline, oom->time)
                                          : (double)oom->step - timeline->first_step;

        if (oom->site->book->device == site->book->device &&
            fabs(sample - (double)growth->to) <= pause)
            return true;
    }
    return false;
}

/* The first rule that fits decides. */
static struct ruling rule_on(const struct site *site, const struct judgement *judgement,
                             struct missing missing)
{
    const struct site_trace *trace = judgement->trace;
    const struct timeline *timeline = judgement->timeline;
    const struct growth *growth = &judgement->growth;

    if (!site->allocations)
        return (struct ruling){VERDICT_UNKNOWN, "all of its calls failed"};
    if (site_holds_segments(site) && !site->pool->visible && growth->trend >= TREND_RECENT)
        return (struct ruling){VERDICT_CACHE, "its pool grows, and the filters leave that book out",
                               true};
    if (site_holds_segments(site))
        return (struct ruling){VERDICT_CACHE, "segments of a pool whose own book is judged"};
    if (timeline->too_short || (timeline->brief_loop && site->book->layer == LAYER_HEAP))
        return rule_on_short_run(trace, timeline, growth);
    if (growth->trend >= TREND_RECENT)
        return rule_on_growth(growth, timeline, missing);
    if (is_transient(trace, timeline))
        return (struct ruling){VERDICT_TRANSIENT, "its blocks are soon freed"};
    /* With neither steps nor times, any step's gradients look like a pile. */
    if (is_released_late(trace) && (timeline->has_times || !timeline->by_time))
        return (struct ruling){VERDICT_LATE_RELEASE, "it builds up and drops, again and again"};
    if (missing.events && trace->frees && trace->oldest_freed <= timeline->brief_age &&
        trace->old_blocks_left && trace->old_blocks_left <= missing.events)
        return (struct ruling){VERDICT_UNKNOWN, lost_events};
    if (grew_until_idle(trace, timeline))
        return (struct ruling){VERDICT_UNKNOWN, "it grew until the job went idle", true};
    if (is_startup(trace, timeline, growth))
        return (struct ruling){VERDICT_STARTUP, "it came at the start and stayed"};
    if (!trace->history.stored.count && !trace->frees)
        return (struct ruling){VERDICT_UNKNOWN, timeline->by_time ? "it came at the very end"
                                                                  : "it came after the last step"};
    if (growth->trend == TREND_YOUNG && !trace->frees)
        return (struct ruling){VERDICT_UNKNOWN,
                               timeline->by_time ? "too little time since it last grew"
                                                 : "too few steps since it last grew",
                               growth->rises >= SUSPICIOUS_RISES};
    return (struct ruling){VERDICT_BOUNDED, trace->frees ? "it holds level while blocks turn over"
                                                         : "it grew, and then stayed level"};
}

/* A short program's start is most of its run, so what grows only then seems to keep growing. */
static struct ruling excuse_loading(const struct summary *summary, const struct site *site,
                                    const struct timeline *timeline, struct ruling ruling)
{
    if (!timeline->may_be_loading ||
        (ruling.verdict != VERDICT_LEAK && ruling.verdict != VERDICT_UNKNOWN) || !site->allocations)
        return ruling;
    if (site->book->layer == LAYER_HEAP && stack_loads_code(&summary->dictionary, site->stack))
        return (struct ruling){VERDICT_STARTUP, "it came with a module, library or locale"};
    if (ruling.verdict == VERDICT_LEAK && !shows_its_work(timeline->activity) &&
        stack_builds_model(&summary->dictionary, site->stack))
        return (struct ruling){VERDICT_UNKNOWN, "the job was still building its model", true};
    return ruling;
}

static void set_rate(struct judgement *judgement, double bytes_per_sample)
{
    const struct timeline *timeline = judgement->timeline;
    bool is_known = judgement->verdict != VERDICT_UNKNOWN || bytes_per_sample > 0;

    judgement->has_bytes_per_step = is_known && !timeline->by_time;
    judgement->has_bytes_per_hour =
        is_known && timeline->has_times && timeline_span(timeline) >= MIN_JUDGED_NS;
    if (judgement->has_bytes_per_step)
        judgement->bytes_per_step = bytes_per_sample;
    if (judgement->has_bytes_per_hour)
        judgement->bytes_per_hour = bytes_per_sample * NS_PER_HOUR / (double)timeline->tick_ns;
}

static int judge(struct summary *summary, struct listed_site *listed, struct missing missing)
{
    const struct timeline *timeline = timeline_of(summary, listed->site->book->process);
    const struct site_trace *trace = site_trace_of(summary, listed->site);
    struct judgement *judgement = &listed->judgement;

    if (!trace)
        return -1;
    *judgement = (struct judgement){
        .growth = growth_of(&trace->history, timeline, timeline->samples),
        .history = &trace->history,
        .timeline = timeline,
        .trace = trace,
    };
    if (stopped_by_oom(listed->site, judgement)) {
        struct growth before = growth_of(&trace->history, timeline, judgement->growth.to + 1);

        if (before.trend == TREND_GROWING) {
            judgement->growth = before;
            judgement->filled_device = true;
        }
    }
    struct ruling ruling =
        excuse_loading(summary, listed->site, timeline, rule_on(listed->site, judgement, missing));
    judgement->verdict = ruling.verdict;
    judgement->reason = ruling.reason;
    judgement->may_leak = ruling.may_leak;
    bool grows =
        ruling.verdict == VERDICT_LEAK || ruling.verdict == VERDICT_UNKNOWN || ruling.may_leak;
    set_rate(judgement, grows ? judgement->growth.bytes_per_sample : 0);
    return 0;
}

struct judgement *judgement_of(const struct summary *summary, const struct site *site)
{
    const struct listed_site *listed = summary_listed(summary, site);

    return listed ? &summary->sites.items[listed - summary->sites.items].judgement : NULL;
}

static bool was_left_mid_run(const struct judgement *judgement)
{
    return judgement && judgement->trace->old_blocks_left && judgement->growth.rises &&
           (judgement->verdict == VERDICT_BOUNDED || judgement->verdict == VERDICT_UNKNOWN) &&
           !judgement->trace->old_frees;
}

/* A dump without stacks has a site for each size, so a leak of varying sizes is in none of them. */
static int judge_scattered_leak(struct summary *summary, const struct book *book)
{
    const struct timeline *timeline = timeline_of(summary, book->process);
    const struct site_trace *whole = book_trace_of(summary, book);
    double left = 0;

    if (!whole)
        return -1;
    struct growth growth = growth_of(&whole->history, timeline, timeline->samples);
    if (timeline->too_short || timeline->quiet_after_loop || growth.trend != TREND_GROWING)
        return 0;
    array_for_each (site, &book->sites) {
        const struct judgement *judgement = judgement_of(summary, *site);

        if (judgement && judgement->verdict == VERDICT_LEAK)
            return 0;
        if (was_left_mid_run(judgement))
            left += (double)judgement->growth.bytes_after;
    }
    array_for_each (site, &book->sites) {
        struct judgement *judgement = judgement_of(summary, *site);

        if (!was_left_mid_run(judgement))
            continue;
        judgement->verdict = VERDICT_LEAK;
        judgement->reason = "with other sizes, it keeps more and more blocks";
        set_rate(judgement, growth.bytes_per_sample * (double)judgement->growth.bytes_after / left);
    }
    return 0;
}

/* By process id. A loss of no known process may be anyone's, and is at index 0. */
static struct missing *count_missing(const struct summary *summary)
{
    struct missing *missing = calloc(summary->activities.count + 1, sizeof(*missing));

    if (!missing)
        return NULL;
    array_for_each (loss, &summary->losses) {
        missing[loss->process_id].events += MIN(loss->events, UINT32_MAX);
        missing[loss->process_id].until = loss->to;
    }
    return missing;
}

int verdicts_give(struct summary *summary)
{
    struct missing *missing = count_missing(summary);
    int result = 0;

    if (!missing)
        return fail_no_memory();
    for (size_t i = 0; i < summary->sites.count && !result; i++) {
        struct listed_site *listed = &summary->sites.items[i];
        struct missing own = missing[listed->site->book->process->id];

        result =
            judge(summary, listed,
                  (struct missing){own.events + missing->events, MAX(own.until, missing->until)});
    }
    free(missing);
    if (!dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN) || summary->start.stacks ||
        summary->totals.lost_events)
        return result;
    array_for_each (book, &summary->books)
        result = result ?: judge_scattered_leak(summary, *book);
    return result;
}

#include "analysis/scope.h"

#include "analysis/sampling.h"
#include "base/units.h"
#include "capture/facts.h"

#include <stdarg.h>
#include <stdio.h>

enum memory_kind {
    DEVICE_MEMORY,
    PINNED_MEMORY,
    HOST_TENSORS,
    HOST_HEAP,
    MEMORY_KIND_COUNT
};

struct tally {
    bool traced[MEMORY_KIND_COUNT], judged[MEMORY_KIND_COUNT];
    uint64_t unknown, unknown_bytes, accepted;
    bool grows, attached_late, hidden_pool;
};

static enum memory_kind kind_of(const struct book *book)
{
    if (layer_is_host_only(book->layer))
        return book->layer == LAYER_HEAP ? HOST_HEAP : HOST_TENSORS;
    return book->device == DEVICE_HOST ? PINNED_MEMORY : DEVICE_MEMORY;
}

static uint64_t extent_of(const struct timeline *timeline)
{
    return timeline->by_time ? timeline->end_ns - timeline->start_ns : timeline->samples;
}

/* The longest among the processes with the most trusted steps. NULL without any site. */
static const struct timeline *main_timeline(const struct summary *summary)
{
    const struct timeline *best = NULL;
    enum step_source best_source = STEPS_NONE;

    array_for_each (listed, &summary->sites) {
        const struct timeline *timeline = listed->judgement.timeline;
        enum step_source source = listed->site->book->process->steps.plan->source;

        if (!best || source > best_source ||
            (source == best_source && extent_of(timeline) > extent_of(best))) {
            best = timeline;
            best_source = source;
        }
    }
    return best;
}

bool scope_judged_growth(const struct summary *summary)
{
    const struct timeline *timeline = main_timeline(summary);

    return timeline && !timeline->too_short;
}

static struct tally count_sites(const struct summary *summary)
{
    struct tally tally = {0};

    array_for_each (listed, &summary->sites) {
        const struct judgement *judgement = &listed->judgement;
        const struct site *site = listed->site;
        enum memory_kind kind = kind_of(site->book);
        bool leaks = judgement->verdict == VERDICT_LEAK;

        tally.traced[kind] = true;
        tally.judged[kind] |= !judgement->timeline->too_short;
        tally.grows |= (leaks || judgement->may_leak) && !judgement->suppressed;
        tally.accepted += leaks && judgement->suppressed;
        if (judgement->verdict == VERDICT_UNKNOWN && (!site->unsampled || judgement->may_leak)) {
            tally.unknown += site->allocations > 0;
            tally.unknown_bytes += site_estimate(site).live_bytes;
        }
        tally.attached_late |= site->book->process->attached_late;
        tally.hidden_pool |= judgement->verdict == VERDICT_CACHE && !site->pool->visible;
    }
    return tally;
}

__attribute__((format(printf, 2, 3))) static void add(struct summary *summary, const char *format,
                                                      ...)
{
    size_t length = strlen(summary->scope);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(summary->scope + length, sizeof(summary->scope) - length, format, arguments);
    va_end(arguments);
}

static void add_extent(struct summary *summary, const struct timeline *timeline)
{
    if (!timeline->by_time)
        add(summary, "%s step%s", label_count(timeline->samples).text, plural(timeline->samples));
    else if (timeline->has_times)
        add(summary, "%s without steps", label_duration(extent_of(timeline)).text);
    else
        add(summary, "%s allocations without steps or times",
            label_count(timeline->activity->allocations).text);
}

static void add_result(struct summary *summary, const struct tally *tally,
                       const struct timeline *timeline)
{
    static const char *const names[MEMORY_KIND_COUNT] = {"device", "pinned host", "host tensor",
                                                         "host heap"};
    bool any_level = false;

    if (timeline->too_short) {
        add(summary, SCOPE_UNJUDGED);
        add_extent(summary, timeline);
        if (timeline->by_time)
            add(summary, " is too short");
        else if (timeline->samples < MIN_JUDGED_STEPS)
            add(summary, " of the %d that it takes", MIN_JUDGED_STEPS);
        else
            add(summary, " inferred from %s may be only the program's start",
                label_duration(timeline_span(timeline)).text);
        return;
    }
    for (enum memory_kind kind = 0; kind < MEMORY_KIND_COUNT; kind++) {
        if (tally->judged[kind] && !tally->grows) {
            add(summary, "%s%s", any_level ? " or " : "No ", names[kind]);
            any_level = true;
        }
    }
    add(summary, "%s", any_level ? " growth in " : "Growth was judged over ");
    add_extent(summary, timeline);
}

static void add_limits(struct summary *summary, const struct tally *tally)
{
    const struct filter *filter = &summary->options.filter;

    if (filter->pids.count || filter->ranks.count || filter->layers || filter->devices.restricted ||
        summary->start.devices.restricted)
        add(summary, "; only what the filters chose%s",
            tally->hidden_pool ? ", which leaves out a pool's own book" : "");
    else if (!tally->traced[DEVICE_MEMORY])
        add(summary, "; no device allocation seen");
    if (!tally->traced[HOST_HEAP] && !dictionary_fact(&summary->dictionary, 0, FACT_HOST_HEAP))
        add(summary, "; host heap not traced");
    if (tally->attached_late)
        add(summary, "; only blocks from after the attach");
    if (summary->sample_bytes)
        add(summary, "; stacks were sampled, so sites are estimates and a leak under %s can hide",
            label_bytes(HIDDEN_LEAK_BLOCKS * summary->sample_bytes).text);
    if (!summary_is_complete(summary))
        add(summary, "; some events are missing");
}

void scope_describe(struct summary *summary)
{
    const struct timeline *timeline = main_timeline(summary);
    struct tally tally = count_sites(summary);

    array_for_each (finding, &summary->findings)
        tally.grows |= finding->kind == FINDING_UNREACHABLE && !finding->suppressed;
    if (!timeline) {
        add(summary, SCOPE_UNJUDGED "no allocation was seen");
        return;
    }
    add_result(summary, &tally, timeline);
    if (tally.accepted)
        add(summary, "; %s leaking site%s suppressed", label_count(tally.accepted).text,
            plural(tally.accepted));
    if (tally.unknown && !timeline->too_short) {
        add(summary, "; %s site%s", label_count(tally.unknown).text, plural(tally.unknown));
        if (tally.unknown_bytes)
            add(summary, " with %s", label_bytes(tally.unknown_bytes).text);
        add(summary, " could not be judged");
    }
    add_limits(summary, &tally);
}

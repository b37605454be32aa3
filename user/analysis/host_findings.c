#include "analysis/host_findings.h"

#include "analysis/loading.h"
#include "analysis/site_trace.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/facts.h"

/* The first part is warm-up. The floor of each later one must be above that of the one before. */
#define PARTS 5
#define LEAST_SAMPLES (2 * PARTS)
#define LEAST_GROWTH (UINT64_C(16) << 20)
#define LEAST_SHARE_OF_RSS 100 /* one in this many */
#define NS_PER_HOUR (3600.0 * NS_PER_SECOND)

struct rss_trend {
    struct history rss; /* from its first allocation on: before that it is only loading */
    uint64_t first_time, last_time;
    struct process_sample_record last;
};

struct rss_watch {
    struct map trends; /* by process id */
};

static void *start(const struct summary *summary)
{
    struct rss_watch *watch = malloc(sizeof(*watch));

    (void)summary;
    if (watch)
        watch->trends = MAP_OF(struct rss_trend);
    else
        fail_no_memory();
    return watch;
}

static void release(void *state)
{
    struct rss_watch *watch = state;
    struct rss_trend *trend;

    map_for_each (trend, &watch->trends)
        history_free(&trend->rss);
    map_clear(&watch->trends);
    free(watch);
}

static int on_event(void *state, const struct event *event)
{
    const struct record *record = event->record;
    const struct process *process = event->process;
    struct rss_watch *watch = state;

    if (!record->process_sample.rss)
        return 0;
    struct rss_trend *trend = map_ensure(&watch->trends, process->id);
    if (!trend)
        return -1;
    trend->last = record->process_sample;
    if (!process->attached_late && !process->books.count)
        return 0;
    trend->first_time = trend->rss.samples ? trend->first_time : record->time;
    trend->last_time = record->time;
    return history_extend(&trend->rss, trend->rss.samples + 1, trend->last.rss, 0);
}

const struct watcher rss_watcher = {
    start, release, {.event = on_event}, RECORD_BIT(RECORD_PROCESS_SAMPLE)};

/* From the floor of the second part to that of the last, or 0 unless it rose all the way. */
static uint64_t steady_growth(const struct history *rss, uint64_t *first_floor)
{
    size_t length = history_length(rss);
    uint64_t floors[PARTS], least_rise = UINT64_MAX;

    if (rss->samples < LEAST_SAMPLES)
        return 0;
    for (size_t part = 0; part < PARTS; part++) {
        floors[part] = UINT64_MAX;
        for (size_t i = part * length / PARTS; i < (part + 1) * length / PARTS; i++)
            floors[part] = MIN(floors[part], history_at(rss, i).low);
        if (part > 1 && floors[part] <= floors[part - 1])
            return 0;
        if (part > 1)
            least_rise = MIN(least_rise, floors[part] - floors[part - 1]);
    }
    uint64_t growth = floors[PARTS - 1] - floors[1];
    *first_floor = floors[1];
    return least_rise >= growth / 8 && growth >= MAX(LEAST_GROWTH, floors[1] / LEAST_SHARE_OF_RSS)
               ? growth
               : 0;
}

/* A leak on a device is the first thing to mend, and one on the host may be the growth itself. */
static bool has_leak_to_explain(const struct summary *summary, const struct process *process,
                                uint64_t growth)
{
    uint64_t leaked_on_host = 0;

    array_for_each (book, &process->books) {
        array_for_each (site, &(*book)->sites) {
            const struct listed_site *listed = summary_listed(summary, *site);

            if (!listed || listed->judgement.verdict != VERDICT_LEAK)
                continue;
            if ((*book)->device != DEVICE_HOST)
                return true;
            leaked_on_host += listed->judgement.trace->bytes +
                              ((*site)->unsampled ? (*site)->teardown_bytes
                                                  : site_estimate(*site).teardown_bytes);
        }
    }
    return leaked_on_host >= growth / 2;
}

/* What is loaded also takes memory outside the heap, so a quarter of the growth is enough. */
static bool was_loading(const struct summary *summary, const struct process *process,
                        uint64_t growth)
{
    uint64_t loaded = 0;

    array_for_each (book, &process->books) {
        array_for_each (site, &(*book)->sites) {
            const struct listed_site *listed = summary_listed(summary, *site);

            if (listed && listed->judgement.timeline->may_be_loading &&
                (*book)->layer == LAYER_HEAP &&
                stack_loads_code(&summary->dictionary, (*site)->stack))
                loaded += site_estimate(*site).bytes_at_peak;
        }
    }
    return loaded >= growth / 4;
}

static int add_cgroup_evidence(struct finding *finding, const struct rss_trend *trend)
{
    if (!trend || !trend->last.cgroup_limit)
        return 0;
    return finding_add_evidence(finding, "Its cgroup was using %s of a limit of %s.",
                                label_bytes(trend->last.cgroup_used).text,
                                label_bytes(trend->last.cgroup_limit).text);
}

static int advise(struct finding *finding, const struct summary *summary)
{
    if (!dictionary_fact(&summary->dictionary, 0, FACT_HOST_HEAP))
        return finding_advise(finding, "Record again with --host-heap to see which code holds the "
                                       "host's memory; --min-size 4K keeps the capture small.");
    return finding_advise(finding, "See --view libraries for the heap, and --view maps for what "
                                   "is outside it, such as shared memory and mapped files.");
}

static int add_growth(const struct summary *summary, finding_list *findings,
                      const struct process *process, const struct rss_trend *trend)
{
    uint64_t floor = 0, growth = steady_growth(&trend->rss, &floor);
    uint64_t span = (trend->last_time - trend->first_time) / PARTS * (PARTS - 2);

    if (!growth || !span || has_leak_to_explain(summary, process, growth) ||
        was_loading(summary, process, growth))
        return 0;
    struct finding *finding = finding_add(
        findings, FINDING_HOST_GROWTH,
        "The host memory of process %s keeps growing, by about %s an hour, while no device memory "
        "does",
        label_pid(process).text,
        label_bytes((uint64_t)MIN((double)growth / (double)span * NS_PER_HOUR, 1e18)).text);
    if (!finding)
        return -1;
    finding->process = process;
    finding->weight = growth;
    return finding_add_evidence(finding, "After warm-up its RSS rose from %s to %s in %s.",
                                label_bytes(floor).text, label_bytes(floor + growth).text,
                                label_duration(span).text)
               ?: add_cgroup_evidence(finding, trend) ?: advise(finding, summary);
}

static int add_kill(const struct summary *summary, finding_list *findings,
                    const struct process *process, const struct rss_trend *trend)
{
    struct finding *finding =
        finding_add(findings, FINDING_HOST_OOM_KILL,
                    "The kernel killed process %s at %s, for want of host memory",
                    label_pid(process).text, label_duration(process->oom_kill_time).text);

    if (!finding)
        return -1;
    finding->process = process;
    finding->weight = trend ? trend->last.rss : 0;
    if (trend && finding_add_evidence(finding, "Its RSS was %s when it was last sampled.",
                                      label_bytes(trend->last.rss).text))
        return -1;
    return add_cgroup_evidence(finding, trend) ?: advise(finding, summary);
}

int host_findings(struct summary *summary, finding_list *findings)
{
    const struct rss_watch *watch = watch_state(&summary->watch, &rss_watcher);
    const struct filter *filter = &summary->options.filter;
    /* With a part of the books hidden, nothing shows that they are level. */
    bool sees_all = !filter->layers && !filter->devices.restricted && !filter_limits_time(filter);

    array_for_each (process, &summary->processes) {
        const struct rss_trend *trend = map_find(&watch->trends, (*process)->id);

        if (((*process)->oom_killed && add_kill(summary, findings, *process, trend)) ||
            (trend && sees_all && add_growth(summary, findings, *process, trend)))
            return -1;
    }
    return 0;
}

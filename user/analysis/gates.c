#include "analysis/gates.h"

#include "analysis/dropped.h"
#include "analysis/scope.h"
#include "analysis/site_line.h"
#include "base/units.h"
#include "capture/facts.h"

#include <stdarg.h>
#include <stdio.h>

const char *gate_name(enum gate_kind kind)
{
    static const char *const names[GATE_KIND_COUNT] = {[GATE_LEAK] = "leak",
                                                       [GATE_OOM] = "oom",
                                                       [GATE_LOSS] = "loss",
                                                       [GATE_MAX_PEAK] = "max-peak"};

    return names[kind];
}

const char *gate_result_name(enum gate_result result)
{
    static const char *const names[] = {
        [GATE_PASSED] = "passed", [GATE_UNJUDGED] = "unjudged", [GATE_TRIPPED] = "tripped"};

    return names[result];
}

__attribute__((format(printf, 2, 3))) static struct gate decide(enum gate_result result,
                                                                const char *format, ...)
{
    struct gate gate = {.result = result};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(gate.why, sizeof(gate.why), format, arguments);
    va_end(arguments);
    return gate;
}

/* Passed, unless the capture lacks events that could have tripped a gate. */
static struct gate check_coverage(const struct summary *summary)
{
    uint64_t lost = summary->totals.lost_events;

    if (lost)
        return decide(GATE_UNJUDGED, "%s lost event%s; record with a larger --buffer",
                      label_count(lost).text, plural(lost));
    if (!summary->finished)
        return decide(GATE_UNJUDGED, "the capture is cut off, or still being written");
    if (summary->has_blind_spots)
        return decide(GATE_UNJUDGED, "a library or process could not be traced; see the report");
    if (!summary->sites.count)
        return decide(GATE_UNJUDGED, "no allocation was recorded, or none matches the filters");
    return (struct gate){0};
}

static struct gate judge_leak(const struct summary *summary)
{
    struct gate coverage = check_coverage(summary);

    array_for_each (finding, &summary->findings)
        if (!finding->suppressed &&
            (finding->kind == FINDING_LEAK || finding->kind == FINDING_UNREACHABLE))
            return decide(GATE_TRIPPED, "%s", finding->text);
    if (coverage.result)
        return coverage;
    if (!scope_judged_growth(summary))
        return decide(GATE_UNJUDGED, "%s", summary->scope + strlen(SCOPE_UNJUDGED));
    array_for_each (listed, &summary->sites) {
        const struct judgement *judgement = &listed->judgement;

        if (judgement->may_leak && !judgement->suppressed &&
            (!judgement->timeline->by_time || !summary->step_count))
            return decide(GATE_UNJUDGED, "%s may leak: %s", site_line(summary, listed->site).text,
                          judgement->reason);
    }
    return decide(GATE_PASSED, "%s", summary->scope);
}

static struct gate judge_oom(const struct summary *summary)
{
    struct gate coverage = check_coverage(summary);

    array_for_each (process, &summary->processes)
        if ((*process)->oom_count || (*process)->oom_killed)
            return decide(GATE_TRIPPED, "pid %s ran out of %smemory", label_pid(*process).text,
                          (*process)->oom_count ? "" : "host ");
    if (dropped_ooms(summary))
        return decide(GATE_TRIPPED, "a process that has ended ran out of memory");
    if (coverage.result)
        return coverage;
    if (dictionary_fact(&summary->dictionary, 0, FACT_ORIGIN))
        return decide(GATE_UNJUDGED, "an imported file need not list the requests that failed");
    return decide(GATE_PASSED, "no request was refused for good");
}

static struct gate judge_loss(const struct summary *summary)
{
    struct gate coverage = check_coverage(summary);

    if (summary_is_complete(summary))
        return coverage.result ? coverage : decide(GATE_PASSED, "no event was lost");
    return decide(GATE_TRIPPED, "%s",
                  coverage.result ? coverage.why : "a library was called before it had probes");
}

static struct gate judge_peak(const struct summary *summary, const struct peak_limit *limit)
{
    struct gate coverage = check_coverage(summary);
    const struct book *highest = NULL;

    array_for_each (book, &summary->books)
        if ((*book)->allocations && (!limit->has_layer || (*book)->layer == limit->layer) &&
            (!highest || (*book)->peak_bytes > highest->peak_bytes))
            highest = *book;
    /* Lost frees raise a peak, as lost allocations lower it. */
    if (summary->totals.lost_events || !summary->sites.count)
        return coverage;
    if (!highest)
        return decide(GATE_UNJUDGED, "no allocation of %s%s was recorded",
                      limit->has_layer ? "layer " : "any layer",
                      limit->has_layer ? layer_name(limit->layer) : "");

    bool is_over = highest->peak_bytes > limit->bytes;
    if (!is_over && coverage.result)
        return coverage;
    return decide(
        is_over ? GATE_TRIPPED : GATE_PASSED, "%s of pid %s peaked at %s, %s %s %s%s",
        layer_name(highest->layer), label_pid(highest->process).text,
        label_bytes(highest->peak_bytes).text,
        label_bytes(MAX(highest->peak_bytes, limit->bytes) - MIN(highest->peak_bytes, limit->bytes))
            .text,
        is_over ? "over" : "under", label_bytes(limit->bytes).text,
        highest->process->attached_late ? ", without blocks from before the attach" : "");
}

static int add(struct summary *summary, enum gate_kind kind, const struct peak_limit *limit,
               struct gate gate)
{
    gate.kind = kind;
    gate.limit = limit;
    return array_push(&summary->gates, gate);
}

int gates_judge(struct summary *summary)
{
    static struct gate (*const judges[])(const struct summary *summary) = {
        [GATE_LEAK] = judge_leak, [GATE_OOM] = judge_oom, [GATE_LOSS] = judge_loss};
    const struct diagnosis_options *options = &summary->options.diagnosis;

    for (enum gate_kind kind = 0; kind < COUNT_OF(judges); kind++)
        if (options->fail_on & 1U << kind && add(summary, kind, NULL, judges[kind](summary)))
            return -1;
    array_for_each (limit, &options->peak_limits)
        if (add(summary, GATE_MAX_PEAK, limit, judge_peak(summary, limit)))
            return -1;
    return 0;
}

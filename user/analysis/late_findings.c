/* A finding for each mistake whose blocks pile up until something collects them. */
#include "analysis/moment.h"
#include "analysis/site_line.h"
#include "analysis/site_trace.h"
#include "analysis/suspects.h"

#include <stdio.h>

/* Less than both of these is not worth anyone's time. */
#define NOTABLE_BYTES (1 << 20)
#define NOTABLE_SHARE 0.01

static double weigh(const struct listed_site *listed)
{
    const struct judgement *judgement = &listed->judgement;

    return judgement->verdict == VERDICT_LATE_RELEASE ? (double)judgement->trace->crest_bytes : -1;
}

static double rhythm(const struct listed_site *listed)
{
    return (double)listed->judgement.trace->drops;
}

static int add_lifetimes(struct finding *finding, const struct judgement *judgement)
{
    const struct site_trace *trace = judgement->trace;
    double count = (double)trace->old_frees;
    char steps[96] = "", times[128] = "";

    if (!judgement->timeline->by_time)
        snprintf(steps, sizeof(steps), " %.1f steps on average and %s at most",
                 trace->total_age / count, label_count(trace->longest_age).text);
    if (judgement->timeline->has_times)
        snprintf(times, sizeof(times), *steps ? " (%s and %s)" : " %s on average and %s at most",
                 label_duration((uint64_t)(trace->total_life_ns / count)).text,
                 label_duration(trace->longest_life_ns).text);
    return finding_add_evidence(finding, "The pile was dropped %s time%s. Its blocks lived%s%s.",
                                label_count(trace->drops).text, plural(trace->drops),
                                *steps || *times ? steps : " until then", times);
}

static uint32_t freeing_stack(const struct mistake *mistake)
{
    for (size_t i = 0; i < mistake->count; i++)
        if (mistake->suspects[i].listed->judgement.trace->freeing_stack)
            return mistake->suspects[i].listed->judgement.trace->freeing_stack;
    return 0;
}

static int add_freeing_stack(const struct summary *summary, struct finding *finding)
{
    uint32_t stack = finding->freeing_stack;

    if (!stack)
        return finding_add_evidence(finding, "What frees them is unknown: only a few frees are "
                                             "recorded with a stack, and none of these was.");
    return finding_add_evidence(finding, "The frees that were sampled came from %s.",
                                stack_line(summary, stack, finding->book->layer).text);
}

static int describe(const struct summary *summary, const struct mistake *mistake,
                    finding_list *findings)
{
    const struct listed_site *first = mistake->suspects->listed;
    enum python_part python = dictionary_stack(&summary->dictionary, first->site->stack)->python;
    double bytes = mistake->suspects->book_weight;
    char rest[96];

    if (bytes < NOTABLE_BYTES && bytes < NOTABLE_SHARE * (double)first->site->book->peak_bytes)
        return 0;
    snprintf(rest, sizeof(rest), "up %s %s before it is freed",
             site_is_estimated(first->site) ? "about" : "as much as", label_amount(bytes).text);
    struct finding *finding =
        mistake_add_finding(summary, mistake, findings, FINDING_LATE_RELEASE, "pile", rest);
    if (!finding)
        return -1;
    finding->freeing_stack = freeing_stack(mistake);
    if (add_lifetimes(finding, &first->judgement) ||
        mistake_add_lines(summary, mistake, "", finding) || add_freeing_stack(summary, finding))
        return -1;
    return finding_advise(
        finding, "%s",
        python == PYTHON_WHOLE || python == PYTHON_CUT
            ? "Look for a reference cycle around these tensors, and break it with "
              "weakref or del: until then they wait for Python's collector, which can run at any "
              "line. If a list gathers them, empty it sooner."
            : "Free each block after its last use, or collect more often.");
}

int late_release_findings(struct summary *summary, finding_list *findings)
{
    /* With neither steps nor times, a step's gradients would look like a pile. */
    if (!summary_has_times(summary))
        return 0;
    return suspects_report(summary, &(struct inquiry){weigh, rhythm, describe}, findings);
}

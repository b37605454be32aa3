/* A finding for each mistake whose sites keep growing. */
#include "analysis/capacity.h"
#include "analysis/site_line.h"
#include "analysis/site_trace.h"
#include "analysis/suspects.h"

#include <stdio.h>

#define MIN_SPAN_FOR_HOURS (10 * NS_PER_SECOND)
#define SECONDS_PER_HOUR 3600

struct totals {
    double per_hour;
    uint64_t before, after, blocks, live;
};

static bool speaks_for_hours(const struct judgement *judgement)
{
    return judgement->has_bytes_per_hour &&
           timeline_span(judgement->timeline) >= MIN_SPAN_FOR_HOURS;
}

/* Of weigh(). */
static const char *unit_of(const struct judgement *judgement)
{
    if (judgement->has_bytes_per_step)
        return "each step";
    if (judgement->has_bytes_per_hour)
        return speaks_for_hours(judgement) ? "each hour" : "each second";
    return "in all";
}

static double weigh(const struct listed_site *listed)
{
    const struct judgement *judgement = &listed->judgement;

    if (judgement->verdict != VERDICT_LEAK)
        return -1;
    if (judgement->has_bytes_per_step)
        return judgement->bytes_per_step;
    if (judgement->has_bytes_per_hour)
        return judgement->bytes_per_hour / (speaks_for_hours(judgement) ? 1 : SECONDS_PER_HOUR);
    return (double)(judgement->growth.bytes_after - judgement->growth.bytes_before);
}

static double rhythm(const struct listed_site *listed)
{
    const struct judgement *judgement = &listed->judgement;

    return judgement->timeline->by_time
               ? 0
               : judgement->growth.samples_per_rise / (double)history_stride(judgement->history);
}

static struct totals add_up(const struct mistake *mistake)
{
    struct totals totals = {0};

    for (size_t i = 0; i < mistake->count_in_book; i++) {
        const struct listed_site *listed = mistake->suspects[i].listed;
        const struct judgement *judgement = &listed->judgement;

        totals.per_hour += judgement->bytes_per_hour;
        totals.before += judgement->growth.bytes_before;
        totals.after += judgement->growth.bytes_after;
        totals.blocks += judgement->growth.blocks;
        totals.live += judgement->trace->bytes;
    }
    return totals;
}

static int add_growth(struct finding *finding, const struct judgement *first,
                      const struct totals *totals)
{
    const struct timeline *timeline = first->timeline;
    const struct growth *growth = &first->growth;
    uint64_t from = growth->from - history_stride(first->history);
    uint64_t last = first->filled_device ? growth->to : timeline->samples - 1;
    char span[128] = "", pace[128] = "";

    if (!timeline->by_time)
        snprintf(span, sizeof(span), " from step %s to %s",
                 label_count(timeline->first_step + from).text,
                 label_count(timeline->first_step + last).text);
    else if (timeline->has_times)
        snprintf(span, sizeof(span), " from %s to %s",
                 label_duration(timeline->start_ns + from * timeline->tick_ns).text,
                 label_duration(
                     MIN(timeline->start_ns + (last + 1) * timeline->tick_ns, timeline->end_ns))
                     .text);
    if (first->has_bytes_per_step && speaks_for_hours(first))
        snprintf(pace, sizeof(pace), " That is %s an hour.", label_amount(totals->per_hour).text);
    if (finding_add_evidence(
            finding, "It went from %s to %s%s, as %s.%s", label_bytes(totals->before).text,
            label_bytes(totals->after).text, span,
            growth->in_size ? "its blocks got larger" : "more blocks were kept", pace))
        return -1;
    if (first->filled_device &&
        finding_add_evidence(finding, "It stopped only when memory ran out."))
        return -1;
    if (timeline->by_time || history_stride(first->history) > 1 || growth->samples_per_rise < 1.5)
        return 0;
    return finding_add_evidence(finding, "It grows about once in %.0f steps.",
                                growth->samples_per_rise);
}

static int add_caveats(const struct summary *summary, struct finding *finding,
                       const struct judgement *first, const struct totals *totals)
{
    uint64_t lost = summary->totals.lost_events;

    if (totals->live <= totals->after / 2 &&
        finding_add_evidence(finding, "It was freed at the end, which a longer run may not reach."))
        return -1;
    if (lost && finding_add_evidence(finding, "The %s lost event%s cannot account for it.",
                                     label_count(lost).text, plural(lost)))
        return -1;
    return first->filled_device ? 0 : outlook_add_evidence(summary, finding);
}

static const char *advice_for(const struct summary *summary, const struct mistake *mistake)
{
    const struct listed_site *first = mistake->suspects->listed;
    const struct site *site = first->site;
    enum python_part python = dictionary_stack(&summary->dictionary, site->stack)->python;
    bool has_python = python == PYTHON_WHOLE || python == PYTHON_CUT;

    if (site->unsampled)
        return "Record for longer, or with a smaller --sample-stacks, so that stacks say where.";
    if (!site_has_code(summary, site))
        return site->stack_lost ? "Record with a larger --buffer, or with --sample-stacks, so that "
                                  "stacks say where."
                                : "Record the job with stacks, which say where.";
    if (first->judgement.growth.in_size)
        return "Look for a buffer that is appended to, as with torch.cat, and is never cut back.";
    if (mistake->is_graph)
        return "A model's activations are kept, most likely by their autograd graph. Store "
               "loss.item() or output.detach(), and evaluate under torch.no_grad().";
    if (site->book->layer == LAYER_HAL && has_python)
        return "Find what keeps this memory. If these are the segments of a pool, the blocks "
               "inside "
               "were not traced: `msleaks-bpf doctor -p PID` says why.";
    if (has_python && site->book->layer != LAYER_HEAP)
        return "Find the list, dict or cache that keeps these tensors, and limit or clear it.";
    return "Free these blocks on every path, or reuse one.";
}

static int describe(const struct summary *summary, const struct mistake *mistake,
                    finding_list *findings)
{
    const struct judgement *first = &mistake->suspects->listed->judgement;
    const char *unit = unit_of(first);
    struct totals totals = add_up(mistake);
    char rest[96], per_line[24];

    snprintf(rest, sizeof(rest), "%s%s %s",
             site_is_estimated(mistake->suspects->listed->site) ? "about " : "",
             label_amount(mistake->suspects->book_weight).text, unit);
    snprintf(per_line, sizeof(per_line), ", %s", unit);
    struct finding *finding =
        mistake_add_finding(summary, mistake, findings, FINDING_LEAK, "keep", rest);
    if (!finding)
        return -1;
    /* Rates by step and by hour cannot be compared. */
    finding->weight = totals.after - totals.before;
    return add_growth(finding, first, &totals) ?: mistake_add_lines(summary, mistake, per_line, finding) ?:
           add_caveats(summary, finding, first, &totals) ?: finding_advise(finding, "%s", advice_for(summary, mistake));
}

int leak_findings(struct summary *summary, finding_list *findings)
{
    return suspects_report(summary, &(struct inquiry){weigh, rhythm, describe}, findings);
}

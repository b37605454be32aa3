#include "analysis/ranks.h"

#include "analysis/sampling.h"
#include "analysis/site_line.h"
#include "base/error.h"
#include "base/sorted.h"
#include "base/units.h"
#include "capture/facts.h"

#include <stdio.h>

/* An odd peak is above the median by all of these. */
#define ODD_SHARE 10 /* a tenth of it */
#define ODD_DEVIATIONS 6
#define ODD_BYTES (1 << 20)

/* What one site id does in all the ranks. */
struct site_tally {
    uint64_t usual_bytes; /* summed over the ranks with a usual peak */
    size_t leaking_ranks;
};

static int order_kinds(const struct book *a, const struct book *b)
{
    return COMPARE(a->layer, b->layer)
               ?: COMPARE(a->device == DEVICE_HOST, b->device == DEVICE_HOST);
}

/* One number on two hosts is two ranks, as where only LOCAL_RANK is set. */
static int order_ranks(const struct book *a, const struct book *b)
{
    return order_kinds(a, b) ?: COMPARE(a->process->rank, b->process->rank) ?: strcmp(a->process->host ?: "", b->process->host ?: "");
}

static int compare_ranks(const void *left, const void *right)
{
    const struct book *a = ((const struct rank *)left)->book;
    const struct book *b = ((const struct rank *)right)->book;

    return order_ranks(a, b) ?: COMPARE(b->peak_bytes, a->peak_bytes) ?: COMPARE(a->process->id, b->process->id) ?:
           COMPARE(a->device, b->device);
}

static int list_ranks(const struct summary *summary, rank_list *ranks)
{
    size_t kept = 0;

    array_for_each (book, &summary->books) {
        const struct process *process = (*book)->process;
        const char *host = dictionary_fact(&summary->dictionary, process->id, FACT_HOST);

        if (process->rank >= 0 && (*book)->allocations &&
            array_push(ranks, (struct rank){*book, host ?: summary->start.host}))
            return -1;
    }
    array_sort(ranks, compare_ranks);
    array_for_each (rank, ranks) {
        const struct book *last = kept ? ranks->items[kept - 1].book : NULL;

        if (!last || order_ranks(last, rank->book))
            ranks->items[kept++] = *rank;
    }
    ranks->count = kept;
    return 0;
}

static uint64_t median_of(uint64_t *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare_uint64);
    return count ? values[(count - 1) / 2] : 0;
}

/* Pipeline stages differ by design, so the usual spread counts too. Two ranks have no majority. */
static int mark_odd_peaks(struct rank *ranks, size_t count)
{
    uint64_t *values = calloc(count, sizeof(*values));

    if (!values)
        return fail_no_memory();
    size_t compared = 0, odd = 0;
    for (size_t i = 0; i < count; i++)
        if (!ranks[i].is_left_out)
            values[compared++] = ranks[i].compared_peak;
    uint64_t median = median_of(values, compared);
    for (size_t i = 0; i < compared; i++)
        values[i] = MAX(values[i], median) - MIN(values[i], median);
    uint64_t margin =
        MAX(MAX(median / ODD_SHARE, ODD_BYTES), ODD_DEVIATIONS * median_of(values, compared));
    free(values);
    for (size_t i = 0; i < count; i++) {
        ranks[i].has_odd_peak = !ranks[i].is_left_out && ranks[i].compared_peak > median + margin;
        odd += ranks[i].has_odd_peak;
    }
    for (size_t i = 0; i < count; i++) {
        ranks[i].median_peak = median;
        ranks[i].peers = count;
        ranks[i].has_odd_peak &= odd * 3 <= compared;
    }
    return 0;
}

static int tally_sites(const struct summary *summary, struct rank *rank, struct map *tallies)
{
    array_for_each (site, &rank->book->sites) {
        const struct listed_site *listed = summary_listed(summary, *site);
        struct site_tally *tally = listed ? map_ensure(tallies, listed->id) : NULL;

        if (!listed)
            continue;
        if (!tally)
            return -1;
        tally->usual_bytes += rank->has_odd_peak ? 0 : site_estimate(*site).bytes_at_peak;
        rank->has_growth_per_step |= !listed->judgement.timeline->by_time;
        rank->is_judged |= !listed->judgement.timeline->too_short;
        rank->has_growth_per_hour |= listed->judgement.has_bytes_per_hour;
        if (listed->judgement.verdict != VERDICT_LEAK)
            continue;
        tally->leaking_ranks++;
        if (listed->judgement.within_unsampled)
            continue;
        rank->bytes_per_step += listed->judgement.bytes_per_step;
        rank->bytes_per_hour += listed->judgement.bytes_per_hour;
    }
    return 0;
}

/* The site with the most bytes beyond what it has elsewhere, or else a leak that few ranks have. */
static void find_odd_site(const struct summary *summary, struct rank *rank,
                          const struct map *tallies, size_t usual_ranks, size_t judged_ranks,
                          size_t small_growers)
{
    uint64_t most = 0;

    array_for_each (site, &rank->book->sites) {
        const struct listed_site *listed = summary_listed(summary, *site);
        const struct site_tally *tally = listed ? map_find(tallies, listed->id) : NULL;

        if (!tally || (rank->compared_as_rise && listed->judgement.verdict == VERDICT_STARTUP))
            continue;
        uint64_t usual = tally->usual_bytes / MAX(usual_ranks, 1), excess = 0;
        uint64_t at_peak = site_estimate(*site).bytes_at_peak;
        size_t leaking = tally->leaking_ranks;
        /* Another rank may have the same leak, and have sampled too little of it. */
        if ((*site)->unsampled || judged_by_chance(&listed->judgement))
            leaking = MAX(leaking, small_growers);
        bool is_rare_leak = listed->judgement.verdict == VERDICT_LEAK &&
                            leaking * 2 <= judged_ranks &&
                            (leaking == 1 || leaking * 3 <= judged_ranks);
        if (rank->has_odd_peak)
            excess = at_peak - MIN(usual, at_peak);
        else if (is_rare_leak)
            excess = listed->judgement.growth.bytes_after;
        if (excess <= most)
            continue;
        most = excess;
        rank->site = listed;
        rank->usual_site_bytes = usual;
        rank->has_odd_leak = is_rare_leak;
        rank->leaking_peers = leaking;
    }
}

static int compare_peers(const struct summary *summary, struct rank *ranks, size_t count)
{
    struct map tallies = MAP_OF(struct site_tally);
    int result = ranks_line_up(ranks, count) ?: mark_odd_peaks(ranks, count);
    size_t usual = 0, judged = 0, small_growers = 0;

    for (size_t i = 0; i < count && !result; i++) {
        result = tally_sites(summary, &ranks[i], &tallies);
        usual += !ranks[i].has_odd_peak;
        judged += ranks[i].is_judged;
        small_growers += small_blocks_grow(summary, ranks[i].book);
    }
    for (size_t i = 0; i < count && !result; i++)
        find_odd_site(summary, &ranks[i], &tallies, usual, judged, small_growers);
    map_clear(&tallies);
    return result;
}

int ranks_of(const struct summary *summary, rank_list *ranks)
{
    *ranks = (rank_list){0};
    if (list_ranks(summary, ranks))
        return -1;
    for (size_t first = 0, end = 0; first < ranks->count; first = end) {
        end = first + 1;
        while (end < ranks->count && !order_kinds(ranks->items[first].book, ranks->items[end].book))
            end++;
        if (compare_peers(summary, &ranks->items[first], end - first))
            return -1;
    }
    return 0;
}

static int add_evidence(const struct summary *summary, const struct rank *rank,
                        struct finding *finding)
{
    const struct site *site = rank->site->site;

    if (!site->unsampled &&
        finding_add_evidence(finding, "%s held %s at its peak, against %s in the usual rank.",
                             site_line(summary, site).text,
                             label_bytes(site_estimate(site).bytes_at_peak).text,
                             label_bytes(rank->usual_site_bytes).text))
        return -1;
    if (rank->has_odd_peak && rank->compared_to &&
        finding_add_evidence(finding, "The ranks were compared over the %s steps that they share.",
                             label_count(rank->compared_to - rank->compared_from + 1).text))
        return -1;
    if (rank->host && finding_add_evidence(finding, "It ran on %s.", rank->host))
        return -1;
    return finding_advise(finding, "Look for work that only this rank does, such as logging, "
                                   "gathering or saving, or for an uneven shard. --view ranks "
                                   "shows them all.");
}

static int add_finding(const struct summary *summary, const struct rank *rank,
                       finding_list *findings)
{
    const struct book *book = rank->book;
    struct place_text line = site_line(summary, rank->site->site);
    uint64_t excess = rank->compared_peak - MIN(rank->median_peak, rank->compared_peak);
    struct finding *finding =
        rank->has_odd_peak
            ? finding_add(findings, FINDING_ODD_RANK,
                          "rank %d peaks %s above the median of %zu ranks, most of all at %s",
                          book->process->rank, label_bytes(excess).text, rank->peers, line.text)
            : finding_add(findings, FINDING_ODD_RANK,
                          "rank %d leaks at %s, where %zu of %zu ranks do not", book->process->rank,
                          line.text, rank->peers - rank->leaking_peers, rank->peers);

    if (!finding || array_push(&finding->sites, rank->site->site))
        return -1;
    finding->book = book;
    finding->process = book->process;
    finding->weight = excess;
    return add_evidence(summary, rank, finding);
}

int rank_findings(struct summary *summary, finding_list *findings)
{
    rank_list ranks;
    int result = ranks_of(summary, &ranks);

    /* A pool's own book says more than its segments do. */
    array_for_each (rank, &ranks)
        if (!result && rank->site && rank->site->judgement.verdict != VERDICT_CACHE)
            result = add_finding(summary, rank, findings);
    array_free(&ranks);
    return result;
}

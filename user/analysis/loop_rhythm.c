#include "analysis/loop_rhythm.h"

#include <math.h>

#define MIN_TURNS 10
/* With fewer, one of a thousand random sites would have even gaps by luck. */
#define MIN_TURNS_FOR_STATISTICS 24
/* The gaps' deviation over their mean. Chance gives about 1, and lengths from 1 to N give 0.58. */
#define EVEN_SPREAD 0.35
#define BOUNDED_SPREAD 0.75
#define MAX_CHAIN 64
#define MAX_SHORT_CHURN 128

static bool is_kept(const struct habit *habit)
{
    if (habit->count < MIN_TURNS_FOR_STATISTICS)
        return habit->misses <= MAX(1, (habit->count + 1) / 10);
    return habit->misses * 5 <= habit->count;
}

static double spread_of_gaps(const struct loop_site *site)
{
    double count = (double)site->gap.count, mean = site->gaps_sum / count;

    return sqrt(fmax(0, site->gap_squares_sum / count - mean * mean)) / mean;
}

/* The sum rules out an inner loop of rare work, whose equal gaps cover little of the time. */
bool site_is_steady(const struct loop_site *site)
{
    return is_kept(&site->gap) && (double)site->usual_gaps_sum * 4 >= site->gaps_sum;
}

bool site_encloses_gap(const struct loop_site *site)
{
    return site->held_sum * 2 >= site->watched_gaps_sum && site->held_sum;
}

static bool dominates_thread(const struct loop_site *site)
{
    return site->allocations * 8 >= (site->last.allocations - site->first.allocations) * 7;
}

bool site_only_grows(const struct loop_site *site)
{
    return site->allocations >= MAX(MIN_TURNS, 2 * site->runs) && dominates_thread(site) &&
           (site->last.frees - site->first.frees) * 8 <= site->allocations;
}

/*
 * A site on its own has no order to judge by, only its sizes and which blocks are freed. A short
 * churn may never happen to free its newest block, but its slots fill at uneven turns.
 */
static bool is_random_churn(const struct loop_site *site)
{
    bool fills_unevenly = site->runs < MAX_SHORT_CHURN && site->length.misses > 2;
    bool frees_vary =
        (site->freed_at_once > 1 || fills_unevenly) && site->freed_at_once * 5 < site->runs * 4;

    return dominates_thread(site) && frees_vary && !is_kept(&site->size);
}

static const struct loop_site *usual_site(const struct loop_evidence *evidence,
                                          const struct habit *neighbour)
{
    return &evidence->sites.items[neighbour->usual - 1];
}

/*
 * Follows the sites that come once for each run of this one. If they are one of several actions
 * that are picked at random, the outermost has no usual neighbour.
 */
static bool has_fixed_place(const struct loop_evidence *evidence, const struct loop_site *start,
                            bool forwards)
{
    const struct loop_site *site = start;

    for (int length = 0; length < MAX_CHAIN; length++) {
        const struct habit *neighbour = forwards ? &site->after : &site->before;

        if (!neighbour->usual || !is_kept(neighbour))
            return false;
        site = usual_site(evidence, neighbour);
        if (site == start || site->runs > start->runs + 1 || site->runs + 1 < start->runs)
            break;
    }
    return true;
}

/* By chance it would have come twice in a row several times, and it never did. */
static bool always_follows_inner_loop(const struct loop_evidence *evidence,
                                      const struct loop_site *site)
{
    double runs = (double)site->runs;
    double inner = (double)usual_site(evidence, &site->before)->allocations;

    return !site->before.misses && !site->length.misses && inner >= 1.5 * runs &&
           runs * runs / (runs + inner) >= 6;
}

/* Such as the start of a request, whose inner loop runs any number of times. */
static bool frames_varying_work(const struct loop_evidence *evidence, const struct loop_site *site)
{
    double spread = spread_of_gaps(site);

    if (site->length.misses * 20 > site->length.count || !has_fixed_place(evidence, site, false) ||
        !has_fixed_place(evidence, site, true))
        return false;
    return (spread <= BOUNDED_SPREAD && (1 - spread) * sqrt((double)site->runs) >= 2.5) ||
           site_encloses_gap(site) || always_follows_inner_loop(evidence, site);
}

bool site_runs_in_rhythm(const struct loop_evidence *evidence, const struct loop_site *site)
{
    if (site->runs < MIN_TURNS || is_random_churn(site))
        return false;
    if (site_is_steady(site))
        return true;
    return site->runs >= MIN_TURNS_FOR_STATISTICS &&
           (spread_of_gaps(site) <= EVEN_SPREAD || frames_varying_work(evidence, site));
}

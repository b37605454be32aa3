#include "analysis/sampling.h"

#include "analysis/loading.h"
#include "analysis/site_line.h"
#include "analysis/site_trace.h"
#include "base/units.h"

#include <math.h>

/* In standard errors: a gain that needs no support from the exact figures. */
#define CERTAIN_GAIN 10
/* A pause in which this many sampled blocks were due is no chance. */
#define MISSED_BLOCKS 5
/* Of the points of a history that mixes many sites, a steady leak rises at this share. */
#define STEADY_SHARE 0.75

static const char too_few[] = "too few of its blocks were sampled";
static const char stood_for[] = "the sampled sites stand for it";

bool judged_by_chance(const struct judgement *judgement)
{
    return judgement->trace->most_error;
}

static bool grows(const struct judgement *judgement)
{
    return judgement->verdict == VERDICT_LEAK || judgement->may_leak;
}

static bool seems_healthy(const struct judgement *judgement)
{
    return judgement->verdict == VERDICT_TRANSIENT || judgement->verdict == VERDICT_STARTUP ||
           judgement->verdict == VERDICT_BOUNDED;
}

static uint64_t gain_of(const struct judgement *judgement)
{
    return judgement->growth.bytes_after - judgement->growth.bytes_before;
}

/* It is of all the book's blocks that were in a draw. NULL if each of them won. */
static struct judgement *small_blocks_of(const struct summary *summary, const struct book *book)
{
    return book->unsampled ? judgement_of(summary, book->unsampled) : NULL;
}

static bool keeps_growing(const struct judgement *all)
{
    return all && all->growth.trend >= TREND_RECENT;
}

bool small_blocks_grow(const struct summary *summary, const struct book *book)
{
    return keeps_growing(small_blocks_of(summary, book));
}

static void doubt(struct judgement *judgement, const char *reason, bool may_leak)
{
    judgement->verdict = VERDICT_UNKNOWN;
    judgement->reason = reason;
    judgement->may_leak = may_leak;
    if (may_leak)
        return;
    judgement->has_bytes_per_step = judgement->has_bytes_per_hour = false;
    judgement->bytes_per_step = judgement->bytes_per_hour = 0;
}

/* The uneven rises of a sample make the usual rule slow to see that growth has stopped. */
static bool has_paused(const struct judgement *judgement)
{
    const struct growth *growth = &judgement->growth;
    double stride = (double)history_stride(judgement->history);
    double end = (double)MIN(judgement->timeline->samples, judgement->timeline->closing_from);
    double pace = (double)growth->blocks / ((double)(growth->to - growth->from) + stride);

    return !judgement->filled_device && (end - (double)growth->to - stride) * pace > MISSED_BLOCKS;
}

/* The exact floor of the small blocks rose in the later half, so any site's may have. */
static bool rose_lately(const struct judgement *all)
{
    return all && all->growth.rises && all->growth.to >= all->timeline->samples / 2;
}

/* A few blocks that come and go look like a pile, and a slow leak like a level. */
static bool may_be_mistaken(const struct judgement *judgement, const struct judgement *all)
{
    if (judgement->verdict == VERDICT_LATE_RELEASE)
        return true;
    return rose_lately(all) &&
           (judgement->verdict != VERDICT_TRANSIENT || judgement->growth.rises > 1);
}

/* The draw can make the last third of a steady leak look as if it were levelling off. */
static bool slows_by_chance(const struct judgement *judgement, const struct judgement *all)
{
    return judgement->verdict == VERDICT_BOUNDED && keeps_growing(all) &&
           judgement->growth.rises > 1 && !judgement->trace->old_frees && !has_paused(judgement) &&
           (double)gain_of(judgement) < CERTAIN_GAIN * (double)judgement->trace->most_error;
}

static void review_site(struct judgement *judgement, const struct judgement *all)
{
    double error = (double)judgement->trace->most_error, gain = (double)gain_of(judgement);

    if (judgement->verdict == VERDICT_CACHE)
        return;
    if (!grows(judgement)) {
        if (slows_by_chance(judgement, all) ||
            (may_be_mistaken(judgement, all) &&
             (double)judgement->trace->crest_bytes < CLEAR_GAIN * error))
            doubt(judgement, too_few, false);
    } else if (gain < CLEAR_GAIN * error) {
        doubt(judgement, too_few, false);
    } else if (!keeps_growing(all) && (gain < CERTAIN_GAIN * error || has_paused(judgement))) {
        doubt(judgement, "its sample grows, but its book's small blocks as a whole do not", true);
    }
}

/* What the sampled sites of a book account for. */
struct accounted {
    double growth; /* in bytes per sample */
    uint64_t loaded_bytes;
    bool late_release;
};

/* About how much of a site is in drawn blocks. Each stands for at least as much again. */
static double drawn_share(const struct site *site)
{
    struct site_figures all = site_estimate(site), extra = site->extra.figures;
    double held = (double)(all.live_bytes + all.teardown_bytes);

    return held > 0 ? fmin(1, 2 * (double)(extra.live_bytes + extra.teardown_bytes) / held) : 1;
}

static void account_for(struct accounted *accounted, const struct summary *summary,
                        const struct site *site, const struct judgement *judgement)
{
    if (grows(judgement) || judgement->verdict == VERDICT_CACHE)
        accounted->growth += judgement->growth.bytes_per_sample * drawn_share(site);
    accounted->late_release |= judgement->verdict == VERDICT_LATE_RELEASE;
    if (site->book->layer == LAYER_HEAP && stack_loads_code(&summary->dictionary, site->stack))
        accounted->loaded_bytes += gain_of(judgement);
}

static bool grows_by_fits(const struct judgement *all)
{
    return all->trace->old_frees &&
           all->growth.samples_per_rise * STEADY_SHARE > (double)history_stride(all->history);
}

/* The unsampled site speaks only for what the others have missed. */
static void review_unsampled(struct judgement *all, const struct book *book,
                             const struct accounted *accounted)
{
    bool may_be_loading = all->timeline->may_be_loading &&
                          (book->layer == LAYER_HEAP || !shows_its_work(all->timeline->activity));

    if (all->verdict == VERDICT_LATE_RELEASE && accounted->late_release)
        doubt(all, stood_for, false);
    if (!grows(all) || all->verdict == VERDICT_CACHE)
        return;
    if (accounted->growth > all->growth.bytes_per_sample / 2 ||
        (may_be_loading && accounted->loaded_bytes > gain_of(all) / 2))
        doubt(all, stood_for, false);
    else if (may_be_loading)
        doubt(all, "too few stacks were sampled to tell its growth from loading", true);
    else if (all->verdict == VERDICT_LEAK && grows_by_fits(all))
        doubt(all, "it grows unevenly, as many caches and queues together can", true);
}

static void review_book(struct summary *summary, const struct book *book)
{
    struct judgement *all = small_blocks_of(summary, book);
    struct accounted accounted = {0};

    array_for_each (site, &book->sites) {
        struct judgement *judgement = judgement_of(summary, *site);

        if (!judgement || !judged_by_chance(judgement))
            continue;
        review_site(judgement, all);
        account_for(&accounted, summary, *site, judgement);
    }
    if (!all)
        return;
    review_unsampled(all, book, &accounted);
    array_for_each (site, &book->sites) {
        struct judgement *judgement = judgement_of(summary, *site);

        if (judgement && judged_by_chance(judgement))
            judgement->within_unsampled = all->verdict == VERDICT_LEAK && drawn_share(*site) > 0.5;
        if (judgement && grows(all) && site_has_drawn_blocks(*site) && seems_healthy(judgement))
            doubt(judgement, "its unsampled blocks may be those that grow", false);
    }
}

void sampling_review_verdicts(struct summary *summary)
{
    array_for_each (book, &summary->books)
        if (summary->sample_bytes)
            review_book(summary, *book);
}

/* The unsampled site also has the small blocks of healthy sites, so only its gain is a leak. */
uint64_t leaked_bytes(const struct site *site, const struct judgement *judgement)
{
    if (!site->unsampled)
        return site_estimate(site).live_bytes;
    uint64_t held = site->live_bytes + site->book->drawn_bytes;
    return MIN(held - MIN(held, judgement->growth.bytes_before), gain_of(judgement));
}

bool finding_is_estimated(const struct finding *finding)
{
    return finding->sites.count && site_is_estimated(finding->sites.items[0]) &&
           (finding->kind == FINDING_LEAK || finding->kind == FINDING_LATE_RELEASE ||
            finding->kind == FINDING_ODD_RANK || finding->kind == FINDING_OOM);
}

/* Of the sites that have too few blocks to be called leaks, the one that gained most, or NULL. */
static const struct site *likeliest_site(const struct summary *summary, const struct book *book)
{
    const struct site *best = NULL;
    uint64_t most = 0;

    array_for_each (site, &book->sites) {
        const struct judgement *judgement = judgement_of(summary, *site);

        if (judgement && judgement->reason == too_few && judgement->growth.rises > 1 &&
            gain_of(judgement) > most) {
            most = gain_of(judgement);
            best = *site;
        }
    }
    return best;
}

static int qualify_unsampled(const struct summary *summary, struct finding *finding)
{
    const struct site *hint = likeliest_site(summary, finding->book);

    if (finding_add_evidence(finding,
                             "These are the exact figures of all the book's blocks that "
                             "--sample-stacks draws from. Too few had stacks to say where."))
        return -1;
    if (finding->kind != FINDING_LEAK || !hint)
        return 0;
    return finding_add_evidence(finding, "Those that did point to %s.",
                                site_line(summary, hint).text);
}

static int qualify_leak(const struct summary *summary, struct finding *finding)
{
    double variance = 0;

    array_for_each (site, &finding->sites) {
        const struct judgement *judgement = judgement_of(summary, *site);

        if (judgement && (*site)->book == finding->book)
            variance += pow((double)judgement->trace->most_error, 2);
    }
    if (variance <= 0)
        return finding_add_evidence(finding, "Stacks were sampled, so these are estimates. They "
                                             "rest on blocks that always have stacks.");
    return finding_add_evidence(
        finding, "Stacks were sampled, so these are estimates. The total's standard error is %s.",
        label_bytes((uint64_t)fmin(sqrt(variance), 1e18)).text);
}

int sampling_qualify(const struct summary *summary, struct finding *finding)
{
    const struct site *site = finding->sites.count ? finding->sites.items[0] : NULL;

    if (!site || (!site->unsampled && !site_is_estimated(site)))
        return 0;
    if (site->unsampled && (finding->kind == FINDING_LEAK || finding->kind == FINDING_LATE_RELEASE))
        return qualify_unsampled(summary, finding);
    if (finding->kind == FINDING_LEAK)
        return qualify_leak(summary, finding);
    return finding_add_evidence(finding, "Stacks were sampled, so %s.",
                                finding_is_estimated(finding)
                                    ? "the figures of a line are estimates"
                                    : "a line has only those blocks whose stacks were taken");
}

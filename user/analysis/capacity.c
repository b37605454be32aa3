#include "analysis/capacity.h"

#include "analysis/oom.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define HOURS_PER_DAY 24
#define FAR_OFF_HOURS (365.0 * HOURS_PER_DAY)

struct use {
    uint64_t hal_peak, pool_peak, pool_slack;
};

static struct use use_of(const struct process *process, int32_t device)
{
    struct use use = {0};

    array_for_each (each, &process->books) {
        const struct book *book = *each;
        uint64_t live = book->peak_bytes + book->pool.bytes_before_attach;

        if (book->device != device)
            continue;
        if (book->layer == LAYER_HAL) {
            use.hal_peak = book->peak_bytes;
            continue;
        }
        use.pool_peak = MAX(use.pool_peak, MAX(live, book->pool.peak_reserved_bytes));
        /* A leak in a pool first uses up what the pool has cached. */
        use.pool_slack +=
            book->pool.peak_reserved_bytes - MIN(live, book->pool.peak_reserved_bytes);
    }
    return use;
}

static void add_leaks(const struct summary *summary, struct outlook *outlook, bool *in_pool)
{
    array_for_each (book, &outlook->process->books) {
        array_for_each (site, &(*book)->sites) {
            const struct listed_site *listed = summary_listed(summary, *site);

            if ((*book)->device != outlook->device || !listed ||
                listed->judgement.verdict != VERDICT_LEAK || listed->judgement.within_unsampled)
                continue;
            outlook->bytes_per_step += listed->judgement.bytes_per_step;
            outlook->bytes_per_hour += listed->judgement.bytes_per_hour;
            *in_pool |= (*book)->layer != LAYER_HAL;
        }
    }
}

static bool leaks_have_filled(const struct summary *summary, const struct book *book)
{
    array_for_each (oom, &summary_ooms(summary)->kept)
        if (oom->site->book->process == book->process && oom->site->book->device == book->device &&
            oom_follows_leaks(oom))
            return true;
    return false;
}

bool outlook_of(const struct summary *summary, const struct book *book, struct outlook *outlook)
{
    const struct device_memory *driver = process_device_memory(book->process, book->device);
    struct use use = use_of(book->process, book->device);
    uint64_t used = MAX(use.hal_peak, use.pool_peak);
    bool in_pool = false;

    *outlook = (struct outlook){
        .device = book->device,
        .process = book->process,
        .driver = driver,
        .capacity = summary->options.diagnosis.capacity
                        ?: driver ? driver->total
                                  : 0,
        /* With a choice of steps or times, the peak is of only some blocks. */
        .knows_all_use = driver && !filter_limits_time(&summary->options.filter),
    };
    if (book->device < 0 || !outlook->capacity)
        return false;
    if (driver) {
        uint64_t in_use = driver->total - MIN(driver->free, driver->total);

        used = MAX(used, in_use + use.hal_peak - MIN(driver->traced_bytes, use.hal_peak));
    }
    add_leaks(summary, outlook, &in_pool);
    if (!leaks_have_filled(summary, book))
        outlook->room = outlook->capacity - MIN(used, outlook->capacity) + in_pool * use.pool_slack;
    return true;
}

static struct label label_hours(double hours)
{
    struct label label = {"over a year"};

    if (hours < 2 * HOURS_PER_DAY)
        return label_duration((uint64_t)(hours * 3600 * NS_PER_SECOND));
    if (hours < FAR_OFF_HOURS)
        snprintf(label.text, sizeof(label.text), "%.0f days", hours / HOURS_PER_DAY);
    return label;
}

int outlook_add_evidence(const struct summary *summary, struct finding *finding)
{
    struct outlook outlook;
    char when[128];

    if (!outlook_of(summary, finding->book, &outlook) ||
        leaks_have_filled(summary, finding->book) ||
        (outlook.bytes_per_step <= 0 && outlook.bytes_per_hour <= 0))
        return 0;
    double room = (double)outlook.room;
    struct label time = label_hours(outlook.bytes_per_hour > 0 ? room / outlook.bytes_per_hour : 0);
    if (outlook.bytes_per_step > 0) {
        uint64_t steps = (uint64_t)fmin(room / outlook.bytes_per_step, 1e18);
        bool has_time = outlook.bytes_per_hour > 0;

        snprintf(when, sizeof(when), "%s more step%s%s%s%s", label_count(steps).text, plural(steps),
                 has_time ? " (" : "", has_time ? time.text : "", has_time ? ")" : "");
    } else {
        snprintf(when, sizeof(when), "%s", time.text);
    }
    return finding_add_evidence(
        finding, "With all of this process's leaks, npu%d fills in about %s: %s of %s is left%s.",
        outlook.device, when, label_bytes(outlook.room).text, label_bytes(outlook.capacity).text,
        outlook.knows_all_use ? "" : ", less what other processes and untraced blocks use");
}

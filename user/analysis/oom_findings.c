#include "analysis/oom_findings.h"

#include "analysis/fragmentation.h"
#include "analysis/site_line.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

struct phrase {
    char text[512];
};

static struct phrase describe_request(const struct summary *summary, const struct post_mortem *oom)
{
    const struct oom_record *request = &oom->request;
    const char *module = owner_module_name(request->owner_module);
    /* The job's own requests are module APP's, and an imported one may name none. */
    bool is_library =
        request->layer == LAYER_HAL && request->owner_module && strcmp(module, "APP") != 0;
    struct phrase phrase;
    char step[32] = "";

    if (oom->step)
        snprintf(step, sizeof(step), " in step %u", oom->step);
    snprintf(phrase.text, sizeof(phrase.text), "%s could not get %s%s%s%s%s",
             site_line(summary, oom->site).text,
             oom->pieces.bytes          ? "at least "
             : request->size_is_segment ? "a segment of "
                                        : "",
             request->size ? label_bytes(request->size).text : "memory", is_library ? " for " : "",
             is_library ? module : "", step);
    return phrase;
}

static bool request_dominates(const struct post_mortem *oom)
{
    return !oom->largest_site || oom->request.size > oom->use.live;
}

/* The holder to look at: a leak comes before a larger site, such as the weights. */
static struct site_share chief_holder(const struct post_mortem *oom)
{
    return oom_follows_leaks(oom)
               ? oom->largest_leak
               : (struct site_share){oom->largest_site, .bytes = oom->largest_site_bytes};
}

static struct phrase describe_live(const struct summary *summary, const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;
    struct site_share chief = chief_holder(oom);
    struct phrase phrase;
    char holder[sizeof(" of pid ") + sizeof(label_pid(NULL).text)] = "";

    if (chief.site && chief.site->book->process != oom->site->book->process)
        snprintf(holder, sizeof(holder), " of pid %s", label_pid(chief.site->book->process).text);
    if (use->capacity && oom->request.size > use->capacity)
        snprintf(phrase.text, sizeof(phrase.text), "that is more than the whole device has");
    else if (request_dominates(oom))
        snprintf(phrase.text, sizeof(phrase.text),
                 "the request itself is larger than all the live blocks, which hold %s",
                 label_bytes(use->live).text);
    else
        snprintf(phrase.text, sizeof(phrase.text), "live blocks hold %s, and %s%s has %s %s%s",
                 label_bytes(use->live).text, site_line(summary, chief.site).text, holder,
                 oom_follows_leaks(oom) ? "leaked" : "the most,",
                 site_is_estimated(chief.site) ? "about " : "", label_bytes(chief.bytes).text);
    return phrase;
}

static struct phrase describe_cause(const struct summary *summary, const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;
    struct phrase phrase;

    if (oom->cause == OOM_LIVE)
        return describe_live(summary, oom);
    if (oom->cause == OOM_FRAGMENTATION)
        snprintf(phrase.text, sizeof(phrase.text),
                 "its pool is fragmented, with %s free in pieces that it could not use",
                 label_bytes(use->own_idle).text);
    else if (oom->cause == OOM_CACHED)
        snprintf(phrase.text, sizeof(phrase.text),
                 "%s lay cached and unused in other pools, most of it in the %s pool of pid %s",
                 label_bytes(use->other_idle).text, layer_name(oom->idlest_pool->layer),
                 label_pid(oom->idlest_pool->process).text);
    else
        snprintf(phrase.text, sizeof(phrase.text),
                 "the trace cannot explain it, since it accounts for only %s%s%s",
                 label_bytes(use_explained(use)).text, use->capacity ? " of " : "",
                 use->capacity ? label_bytes(use->capacity).text : "");
    return phrase;
}

static int add_capacity_evidence(struct finding *finding, const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;

    if (oom->site->book->device == DEVICE_HOST)
        return finding_add_evidence(finding, "How much the host had to give is unknown.");
    if (!use->capacity)
        return finding_add_evidence(
            finding, "The device's capacity is unknown, so memory that was not traced cannot be "
                     "ruled out; give it with --capacity.");
    if (!use->knows_free)
        return finding_add_evidence(finding, "The device has %s.", label_bytes(use->capacity).text);
    return finding_add_evidence(
        finding, "The device has %s, and the driver had %s free%s.",
        label_bytes(use->capacity).text, label_bytes(use->free).text,
        use->had_room ? ": a limit such as set_per_process_memory_fraction may have refused it"
                      : "");
}

static int add_traced_evidence(struct finding *finding, const struct device_use *use)
{
    if (use->hides_idle && !use_idle(use))
        return finding_add_evidence(finding,
                                    "Traced: %s in live blocks. What pools have cached is unknown.",
                                    label_bytes(use->live).text);
    return finding_add_evidence(finding, "Traced: %s in live blocks and %s%s cached in pools.",
                                label_bytes(use->live).text, use->hides_idle ? "at least " : "",
                                label_bytes(use_idle(use)).text);
}

static int add_use_evidence(struct finding *finding, const struct post_mortem *oom)
{
    const struct device_use *use = &oom->use;

    if (add_traced_evidence(finding, use))
        return -1;
    if (use->live_elsewhere &&
        finding_add_evidence(finding, "Other traced processes hold %s of those live blocks.",
                             label_bytes(use->live_elsewhere).text))
        return -1;
    if (use->older && finding_add_evidence(finding, "Blocks from before the attach hold %s.",
                                           label_bytes(use->older).text))
        return -1;
    if (use->outside)
        return finding_add_evidence(
            finding, "%s %s is not in the trace: %sother processes, or the driver's own.",
            use->knows_free || !oom->request.size ? "Another" : "At least",
            label_bytes(use->outside).text,
            oom->site->book->process->attached_late ? "blocks from before the attach, " : "");
    if (use->may_hide_older && !use->capacity)
        return finding_add_evidence(finding, "What the job held before the attach is unknown.");
    return 0;
}

static int add_gap_evidence(const struct summary *summary, struct finding *finding,
                            const struct post_mortem *oom)
{
    struct moment failure = {MOMENT_OOM, oom->number};

    return fragmentation_add_evidence(summary, finding, oom->site->book, failure);
}

static int advise(struct finding *finding, const struct post_mortem *oom)
{
    switch (oom->cause) {
    case OOM_FRAGMENTATION:
        return finding_advise(finding,
                              "%s `report --view fragmentation --at oom:%" PRIu64 "` has "
                              "the segments.",
                              fragmentation_advice(oom->site->book), oom->number);
    case OOM_CACHED:
        return finding_advise(finding,
                              "Empty the pool's cache first (torch.npu.empty_cache()), make this "
                              "allocation before the pool grows, or cap the pool.");
    case OOM_UNEXPLAINED:
        return finding_advise(finding, "Look for other processes on the device with `npu-smi "
                                       "info`, and trace them all from their start.");
    default:
        return finding_advise(
            finding, "%s `report --at oom:%" PRIu64 "` lists the holders by site and owner.",
            request_dominates(oom)   ? "Check the size of the request, or split it."
            : oom_follows_leaks(oom) ? "Mend the leak; a smaller batch only puts this off."
                                     : "Free what is no longer needed, or use a smaller batch.",
            oom->number);
    }
}

/* Only a holder that the report lists, and that did fill the device, is a line to look at. */
static int add_sites(const struct summary *summary, struct finding *finding,
                     const struct post_mortem *oom)
{
    const struct site *holder = chief_holder(oom).site;

    if (oom->cause == OOM_LIVE && !request_dominates(oom) && holder != oom->site &&
        summary_listed(summary, holder) && array_push(&finding->sites, holder))
        return -1;
    if (oom->cause == OOM_FRAGMENTATION && add_gap_evidence(summary, finding, oom))
        return -1;
    array_for_each (site, &finding->sites)
        if (*site == oom->site)
            return 0;
    return array_push(&finding->sites, oom->site);
}

struct finding *oom_explain(const struct summary *summary, const struct post_mortem *oom,
                            finding_list *findings)
{
    struct finding *finding =
        finding_add(findings, FINDING_OOM, "%s: %s", describe_request(summary, oom).text,
                    describe_cause(summary, oom).text);

    if (!finding)
        return NULL;
    finding->book = oom->site->book;
    finding->process = finding->book->process;
    finding->weight = oom->number; /* the last is the one that can have ended the job */
    if (add_capacity_evidence(finding, oom) || add_use_evidence(finding, oom) ||
        add_sites(summary, finding, oom) || advise(finding, oom))
        return NULL;
    if (summary->totals.lost_events &&
        finding_add_evidence(finding, "Events were lost, so these figures can be wrong."))
        return NULL;
    return finding;
}

int find_ooms(struct summary *summary, finding_list *findings)
{
    const struct post_mortems *ooms = summary_ooms(summary);
    const struct post_mortem *latest[OOM_CAUSE_COUNT] = {0};
    uint64_t counts[OOM_CAUSE_COUNT] = {0};

    if (ooms_examine(summary))
        return -1;
    array_for_each (oom, &ooms->kept) {
        latest[oom->cause] = oom;
        counts[oom->cause]++;
    }
    for (enum oom_cause cause = 0; cause < OOM_CAUSE_COUNT; cause++) {
        if (!latest[cause])
            continue;
        struct finding *finding = oom_explain(summary, latest[cause], findings);
        if (!finding)
            return -1;
        if (counts[cause] > 1 &&
            finding_add_evidence(finding,
                                 "It is the last of %s%s failures with this cause; `report --view "
                                 "oom` lists them.",
                                 ooms->count > ooms->kept.count ? "at least " : "",
                                 label_count(counts[cause]).text))
            return -1;
    }
    return 0;
}

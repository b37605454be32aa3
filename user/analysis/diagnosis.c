#include "analysis/diagnosis.h"

#include "analysis/dropped.h"
#include "analysis/fragmentation.h"
#include "analysis/handles.h"
#include "analysis/host_findings.h"
#include "analysis/oom_findings.h"
#include "analysis/ranks.h"
#include "analysis/sampling.h"
#include "analysis/scope.h"
#include "analysis/site_trace.h"
#include "analysis/suspects.h"

const struct watcher *const watchers[] = {
    &site_tracer, &rss_watcher, &oom_watcher, &fragmentation_watcher, NULL,
};

/* Each runs once every site has its verdict. A leak's outlook needs the causes of OOMs. */
static int (*const finders[])(struct summary *summary, finding_list *findings) = {
    find_ooms,        handle_findings,
    leak_findings,    unreachable_findings,
    rank_findings,    late_release_findings,
    host_findings,    find_fragmentation,
    dropped_findings, NULL,
};

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return COMPARE(a->suppressed, b->suppressed) ?: COMPARE(a->kind, b->kind) ?:
           COMPARE(b->weight, a->weight) ?: strcmp(a->text, b->text);
}

/* Accepting a site does not excuse running out of memory there. */
static bool is_suppressed(const struct summary *summary, const struct finding *finding)
{
    array_for_each (site, &finding->sites) {
        const struct listed_site *listed = summary_listed(summary, *site);

        if (!listed || !listed->judgement.suppressed)
            return false;
    }
    return finding->sites.count && finding->kind != FINDING_OOM &&
           finding->kind != FINDING_HOST_OOM_KILL;
}

int diagnose(struct summary *summary)
{
    if (verdicts_give(summary))
        return -1;
    sampling_review_verdicts(summary);
    if (suppressions_apply(summary))
        return -1;
    for (size_t i = 0; finders[i]; i++)
        if (finders[i](summary, &summary->findings))
            return -1;
    array_for_each (finding, &summary->findings) {
        finding->suppressed = is_suppressed(summary, finding);
        if (sampling_qualify(summary, finding))
            return -1;
    }
    array_sort(&summary->findings, compare_findings);
    scope_describe(summary);
    return gates_judge(summary);
}

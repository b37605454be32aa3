#include "analysis/diagnosis.h"

#include "analysis/host_findings.h"

const struct watcher *const watchers[] = {
    &rss_watcher,
    NULL,
};

/* Each runs once every site has its verdict. */
static int (*const finders[])(struct summary *summary, finding_list *findings) = {
    host_findings,
    NULL,
};

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return COMPARE(a->suppressed, b->suppressed) ?: COMPARE(a->kind, b->kind) ?:
           COMPARE(b->weight, a->weight) ?: strcmp(a->text, b->text);
}

int diagnose(struct summary *summary)
{
    for (size_t i = 0; finders[i]; i++)
        if (finders[i](summary, &summary->findings))
            return -1;
    array_sort(&summary->findings, compare_findings);
    return 0;
}

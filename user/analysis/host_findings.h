/* What the samples of host memory say is wrong. */
#pragma once

#include "analysis/summary.h"

extern const struct watcher rss_watcher;

/* A process that the OOM killer ended, and RSS that grows while no traced memory does. */
int host_findings(struct summary *summary, finding_list *findings);

/* Every level of memory over the filter's range, counting blocks from before it too. */
#pragma once

#include "analysis/gauge.h"
#include "analysis/summary.h"

enum detail_scope {
    SCOPE_SYSTEM,
    SCOPE_ALL_PROCESSES,
    SCOPE_PROCESS,
    SCOPE_BOOK,
    SCOPE_LIBRARY,
};

enum measure {
    MEASURE_USED,
    MEASURE_VSS,
    MEASURE_RSS,
    MEASURE_PSS,
    MEASURE_CGROUP_USED,
    MEASURE_CGROUP_LIMIT,
    MEASURE_DEVICE, /* live at the HAL, on every NPU */
    MEASURE_HEAP,
    MEASURE_LIVE,
    MEASURE_RESERVED,
};

struct detail {
    enum detail_scope scope;
    enum measure measure;
    const struct process *process; /* this and the next are the summary's, or NULL */
    const struct book *book;
    const char *library;
    struct gauge gauge;
};

typedef ARRAY(struct detail) detail_list;

/* From the widest scope to the narrowest. With --steps, the range spans all that were chosen. */
int details_of(detail_list *details, const struct summary *summary);

/* What a site's live bytes did over the run. docs/diagnosis.md has the rules. */
#pragma once

#include "analysis/history.h"

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_LEAK,
    VERDICT_BOUNDED,
    VERDICT_LATE_RELEASE,
    VERDICT_STARTUP,
    VERDICT_CACHE,
    VERDICT_TRANSIENT,
    VERDICT_COUNT
};

/* What a process's histories run along. */
struct timeline {
    bool by_time;        /* otherwise a sample is taken as each step ends */
    uint64_t samples;    /* in each of its histories */
    uint32_t first_step; /* that of the first sample */
    uint64_t start_ns;   /* by time, sample i is taken at start_ns + (i + 1) * tick_ns */
    uint64_t tick_ns;    /* by steps, their mean length */
};

struct site_trace;

struct judgement {
    enum verdict verdict;
    const char *reason; /* a constant phrase, such as "too few steps" */
    /* Growth. It is 0 for a site that was judged and is no leak. */
    bool has_bytes_per_step, has_bytes_per_hour;
    double bytes_per_step, bytes_per_hour;
    bool suppressed;
    const struct history *history;
    const struct timeline *timeline;
    const struct site_trace *trace;
};

const char *verdict_name(enum verdict verdict);

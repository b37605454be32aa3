/* What a site's live bytes did over the run. docs/diagnosis.md has the rules. */
#pragma once

#include "analysis/growth.h"

#define MIN_JUDGED_STEPS 5
#define MIN_JUDGED_NS (250 * NS_PER_MS)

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

struct site;
struct site_trace;
struct summary;

struct judgement {
    enum verdict verdict;
    const char *reason; /* a constant phrase, such as "too few steps" */
    bool may_leak;      /* it was growing, and nothing could judge that */
    /* Growth. It is 0 for a site that was judged and is no leak. */
    bool has_bytes_per_step, has_bytes_per_hour;
    double bytes_per_step, bytes_per_hour;
    bool suppressed;
    bool within_unsampled; /* the leak of its book's unsampled site includes most of its own */
    bool filled_device;    /* `growth` ends where memory ran out */
    struct growth growth;
    const struct history *history;
    const struct timeline *timeline;
    const struct site_trace *trace;
};

const char *verdict_name(enum verdict verdict);
/* NULL for a site that the filter hides. */
struct judgement *judgement_of(const struct summary *summary, const struct site *site);
/* Fills in the judgement of every listed site. */
int verdicts_give(struct summary *summary);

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
    bool has_level_at;
    uint64_t level_at; /* at the time that was asked for */
};

typedef ARRAY(struct detail) detail_list;

/* From the widest scope to the narrowest. With --steps, the range spans all that were chosen. */
int details_of(detail_list *details, const struct summary *summary, uint64_t at);

struct level_listener {
    /* The key stands for what the detail is about. Its new level is `gauge.current`. */
    int (*changed)(void *context, uint64_t key, const struct detail *detail, uint64_t time);
    void *context;
};

/* Shows every change of every level, inside the filter's range or not. */
int details_follow(const struct summary *summary, const struct level_listener *listener);

const char *detail_scope_name(enum detail_scope scope);
const char *measure_name(enum measure measure);

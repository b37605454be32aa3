/*
 * How far torch_npu's pool is reached in one process. The decoder judges what the probes send, and
 * the watch places and removes probes to suit.
 */
#pragma once

#include "record/pool_records.h"
#include "record/user_devices.h"

#include <stdio.h>

/* Cached blocks, uncached ones and a pluggable allocator's have one each. */
#define MAX_DELETERS 4

enum placing {
    PLACING_NONE,
    PLACING_ASKED,
    PLACING_LIVE,
    PLACING_FAILED,
};

struct pool_probe {
    uint64_t address; /* in the library's file */
    enum placing placing;
    uint64_t live_at;
};

struct pool_state {
    const struct module *library; /* NULL until it is mapped */
    uint64_t bias;
    struct user_devices devices;
    const char *announced; /* the route that was last written down */
    bool has_blocks;       /* of the caching pool, by any route */

    /* The route through the report function. */
    enum {
        REPORT_UNPLACED,
        REPORT_AWAITED,
        REPORT_WORKS,
        REPORT_SILENT, /* of the caching pool; it may still tell of workspaces */
        REPORT_FAILED,
    } report;
    char why_not_report[256];
    bool report_is_noise; /* it has sent nothing true, so that its probe should go */
    struct pool_records records;
    uint64_t record_count, gap_count;

    /* The route through the allocator. Until a record comes, it also shows that none will. */
    uint64_t npu_used_at;
    pid_t bound_thread;
    struct pool_probe allocate, deleters[MAX_DELETERS];
    size_t deleter_count;
    char why_not_allocator[256]; /* empty unless it has failed */
    struct map contexts;         /* a block's address, by what its deleter is given instead */
};

static inline bool pool_needs_allocator(const struct pool_state *state)
{
    return state->report >= REPORT_SILENT;
}

static inline void pool_give_up_report(struct pool_state *state, const char *why)
{
    state->report = REPORT_FAILED;
    snprintf(state->why_not_report, sizeof(state->why_not_report), "%s", why);
}

static inline void pool_give_up_allocator(struct pool_state *state, const char *why)
{
    snprintf(state->why_not_allocator, sizeof(state->why_not_allocator), "%s", why);
}

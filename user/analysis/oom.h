/* Why each refused request did not fit. docs/out-of-memory.md has the rules. */
#pragma once

#include "analysis/block_list.h"

/* A retry loop can fail without end. Past this many, only the last is kept. */
#define MAX_POST_MORTEMS 10000

enum oom_cause {
    OOM_LIVE,
    OOM_FRAGMENTATION,
    OOM_CACHED,
    OOM_UNEXPLAINED,
    OOM_CAUSE_COUNT
};

/* The bytes of a device as a request failed, over all the traced processes on it. */
struct device_use {
    uint64_t capacity; /* 0 if unknown */
    bool knows_free;   /* the job asked the driver as it failed */
    uint64_t free;
    bool had_room;       /* ample, so a limit of the pool's own refused */
    uint64_t live;       /* in traced blocks; a pool's segments are not counted, its blocks are */
    uint64_t own_idle;   /* reserved and not in use, in the pool that was asked */
    uint64_t other_idle; /* the same in the other pools */
    bool hides_idle;     /* a pool's reserved bytes are unknown, so those two are lower bounds */
    uint64_t older;      /* in pools' blocks from before the attach */
    /* Not traced at all. A lower bound unless `knows_free`, and 0 without a capacity. */
    uint64_t outside;
    uint64_t live_elsewhere; /* the part of `live` that is in other processes */
    bool may_hide_older;     /* a process was attached late, and no pool tells what it held */
};

struct post_mortem {
    uint64_t number; /* counts from 1, in order of failure, over all processes */
    struct oom_record request;
    /* Of an expandable segment, got before one was refused. The request's size includes them. */
    struct site_share pieces;
    const struct site *site;
    uint32_t step; /* 0 outside any */
    enum oom_cause cause;
    struct device_use use;
    const struct site *largest_site; /* by live bytes on the device; NULL if nothing was live */
    uint64_t largest_site_bytes;
    struct site_share largest_leak; /* among the sites that leak and are not accepted */
    uint64_t leaked;                /* the live bytes of them all */
    const struct book *idlest_pool; /* among the other pools, or NULL */
    struct device_memory told;      /* by the driver, if use.knows_free */
};

struct post_mortems {
    ARRAY(struct post_mortem) kept;
    uint64_t count; /* with those that were not kept */
};

extern const struct watcher oom_watcher;

/* Gives each OOM its cause. It replays the capture only if there is one. */
int ooms_examine(struct summary *summary);
/* Those that the filter chose. */
const struct post_mortems *summary_ooms(const struct summary *summary);
/* 0 gives the last. NULL, with the reason, if there is no such one. */
const struct post_mortem *oom_numbered(const struct summary *summary, uint64_t number);

const char *oom_cause_name(enum oom_cause cause);
/* Whether leaks hold more than is idle, and enough to have made room. */
bool oom_follows_leaks(const struct post_mortem *oom);

static inline uint64_t use_unexplained(const struct device_use *use)
{
    return use->older + use->outside;
}

static inline uint64_t use_idle(const struct device_use *use)
{
    return use->own_idle + use->other_idle;
}

static inline uint64_t use_explained(const struct device_use *use)
{
    return use->live + use_idle(use);
}

/* Whether use_unexplained() says anything. It is exact only if the driver said what was free. */
static inline bool use_knows_unexplained(const struct device_use *use)
{
    return use->knows_free || use_unexplained(use);
}

/*
 * The books of the running processes, kept as records are pushed. Of a process that has ended,
 * only its share of the counters stays.
 */
#pragma once

#include "analysis/site_line.h"

#define LIVE_NOTICES 3

/* None of these ever falls. */
struct live_counters {
    uint64_t events, lost_events, lost_stacks, ooms, oom_kills;
    uint64_t blind_spots; /* gaps and notices that hide an unknown number of events */
};

struct growth_rate {
    bool known;
    double per_second; /* bytes */
};

/* A pool that reports its own totals is shown whole, with its blocks from before the attach. */
struct live_book {
    const struct book *book;
    uint64_t live_bytes, peak_bytes;
    struct growth_rate growth;
};

/* The sites of one book that have the same line. */
struct live_line {
    const struct book *book;
    const char *text;
    uint64_t live_bytes, live_blocks;
    struct growth_rate growth;
};

/* It stays once it has been used. */
struct live_device {
    int32_t device;
    size_t processes;
    uint64_t driver_bytes; /* in the hal books */
    bool has_pools;
    uint64_t pool_bytes, reserved_bytes;
    uint64_t capacity_bytes; /* 0 until a job asks the driver */
    uint64_t ooms;
    struct growth_rate growth; /* of the hal books */
};

struct live_view {
    uint64_t time;         /* from the start of the recording */
    uint64_t growth_span;  /* the longest time that growth is taken over, in nanoseconds */
    uint64_t sample_bytes; /* not 0 if the lines are estimates */
    size_t processes, attached_late;
    struct live_counters counters;
    ARRAY(struct live_device) devices; /* NPUs in order, then the host */
    ARRAY(struct live_book) books;     /* highest peak first */
    ARRAY(struct live_line) lines;     /* most live bytes first */
    ARRAY(struct live_line) growing;   /* those that grow, fastest first */
    char *notices[LIVE_NOTICES];       /* the latest, newest first, or NULL */
};

struct live;

struct live *live_new(void);
void live_free(struct live *live);
int live_push(struct live *live, const struct record *record);
/* Growth is taken over the last FLOOR_INTERVALS of these. */
int live_end_interval(struct live *live, uint64_t time);
/* The view lasts until the next call of any of these functions. */
const struct live_view *live_look(struct live *live, uint64_t time);

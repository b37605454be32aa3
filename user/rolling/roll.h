/* Writes a recording as segments within a budget of disk, and saves snapshots of it. */
#pragma once

#include "base/safe_file.h"
#include "capture/record.h"

#define DEFAULT_MAX_DISK (UINT64_C(2) << 30)
#define MIN_MAX_DISK (UINT64_C(256) << 10)

/* Between the first segment's stem and ".mslk". */
#define SEGMENT_SUFFIX "_%04u"

struct roll;

struct roll_options {
    const struct folder *folder; /* borrowed */
    const char *name;            /* of the first segment, which ends in ".mslk" */
    uint64_t budget;
    void (*say)(const char *sentence);
};

/* Takes over the first segment's descriptor, also on failure. */
struct roll *roll_open(const struct roll_options *options, int fd);
/* Never waits for a cut. */
int roll_push(struct roll *roll, const struct record *record);
/* Does a slice of any cutting, copying and deleting that is due. Call it between batches. */
int roll_tend(struct roll *roll, uint64_t now);
/* Writes out what was pushed, so that it survives the death of this process. */
int roll_flush(struct roll *roll);
/* The next roll_tend() begins it. */
void roll_want_snapshot(struct roll *roll);

/* Of all its files. */
uint64_t roll_size(const struct roll *roll);
/* Whether roll_tend() has a cut or a copy in hand. */
bool roll_is_busy(const struct roll *roll);

/* Drops a cut that is under way, and completes the snapshots. Push nothing afterwards. */
int roll_finish(struct roll *roll);
bool roll_was_cut(const struct roll *roll);
const char *roll_latest_name(const struct roll *roll);
/* A new descriptor of one capture with all that is kept, or -1. */
int roll_join(const struct roll *roll);
void roll_free(struct roll *roll);

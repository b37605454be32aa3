/* A made-up capture, cut into segments as a long recording is. */
#pragma once

#include "rolling/join.h"
#include "rolling/roll.h"
#include "sample_capture.h"

#define MAX_SEGMENTS 64

struct rolled {
    struct folder folder;
    struct roll *roll;
    uint64_t records, cut_every;
    struct segment_file files[MAX_SEGMENTS]; /* open, so that they outlast their deletion */
    size_t count;
};

/* It makes that many segments at most. */
void roll_sample(struct rolled *rolled, struct sample *sample, unsigned segments);
/* Of the segments from `first` on. The caller frees it. */
struct summary *rolled_summary(struct rolled *rolled, size_t first);
void rolled_release(struct rolled *rolled);

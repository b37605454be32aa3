/* What the files behind programs.h share. */
#pragma once

#include "base/map.h"
#include "record/programs.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <tracer.skel.h>

struct entry_place {
    uint64_t twin_key, offset;
};

/* Copies of a library have equal probes, and share entries so as to need no further lane. */
struct entry {
    struct probe_spec spec;
    ARRAY(struct entry_place) places;
};

/* A copy of the entry program. */
struct lane {
    struct tracer_bpf *bpf;
    bool singly; /* its programs are attached one probe at a time, though the kernel has batches */
};

struct programs {
    struct tracer_bpf *bpf;
    uint64_t ring_size;
    bool has_batches, has_process_batches;

    pthread_mutex_t lock;              /* of the lanes and entries */
    ARRAY(struct lane) lanes;          /* after the first, which is `bpf` */
    struct tracer_bpf *single_results; /* the first `singly` lane, which has results too */
    struct map entries;                /* struct entry, by PROBE_KEY */

    struct aliases aliases;
    struct map reported_losses; /* uint64_t, by pid */
    uint64_t reported_total, removed_total;
};

/* With the lock held. */
int programs_add_lane(struct programs *programs, bool singly);

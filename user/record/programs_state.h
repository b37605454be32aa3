/* What the files behind programs.h share. */
#pragma once

#include "base/map.h"
#include "record/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <pthread.h>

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
    void *skeleton;
    struct bpf_object *object;
    bool singly; /* its programs are attached one probe at a time, though the kernel has batches */
};

/* What the probes are told as a whole. */
struct switches {
    struct probe_settings settings;
    bool recording, any_bystander, any_python;
};

/* What differs between the back ends. Those that give an int give -1 with a message. */
struct backend_operations {
    const char *needs; /* of the kernel */
    size_t state_size;
    /* Opens the object for the lane of this number, and sets it up for loading. */
    int (*open_lane)(struct programs *programs, struct lane *lane, size_t number);
    /* Whether a later lane needs a map or program of this name for itself. */
    bool (*is_own)(const struct lane *lane, const char *name);
    /* The first lane also brings up the transport and the tracepoints. */
    int (*load_lane)(struct programs *programs, const struct lane *lane, size_t number);
    void (*close_lane)(void *skeleton);
    void (*stop)(struct programs *programs);

    int (*watch)(struct programs *programs, int epoll_fd);
    int (*drain)(struct programs *programs, record_visitor *visit, void *context);
    void (*publish_switches)(struct programs *programs);
    /* Unless it is `fresh`, it may leave out what was lost after the last drain began. */
    uint64_t (*total_lost)(const struct programs *programs, bool fresh);
    void (*lower_heap_counter)(struct programs *programs, uint32_t index);
};

extern const struct backend_operations ring_operations, perf_operations;

struct programs {
    enum backend backend;
    const struct backend_operations *operations;
    void *state; /* the back end's own, zeroed at first */
    uint64_t buffer_size;
    struct lane first;
    bool has_batches, has_process_batches;
    struct switches switches;
    struct known_index *known_index;

    pthread_mutex_t lock;              /* of the lanes and entries */
    ARRAY(struct lane) lanes;          /* after the first */
    struct bpf_object *single_results; /* of the first `singly` lane, which has results too */
    struct map entries;                /* struct entry, by PROBE_KEY */

    struct aliases aliases;
    struct map reported_losses; /* uint64_t, by pid */
    uint64_t reported_total, removed_total;
};

/* With the lock held. */
int programs_add_lane(struct programs *programs, bool singly);
/* Explains errno. */
int programs_fail_to_load(const struct programs *programs);

/* By the names that both back ends give them. */
static inline int programs_map_fd(const struct programs *programs, const char *name)
{
    return bpf_object__find_map_fd_by_name(programs->first.object, name);
}

static inline int program_fd(const struct bpf_object *object, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

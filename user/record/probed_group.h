/* One group of a module's probes, and the processes in which it is placed. For one thread. */
#pragma once

#include "record/closer.h"
#include "record/examine.h"

/* What all groups share. */
struct placer {
    struct attacher_options options;
    struct closer closer;
};

/* Its probes in one process, or in all. */
struct placement {
    pid_t pid, thread;
    uint64_t live_at;
    ARRAY(int) fds;
};

/* All zeroes at first, but for the module. */
struct probed_group {
    const struct module *module;
    struct examination examination;
    struct examination spare; /* for a process without its main thread, which a batch needs */
    ARRAY(struct placement) placements;
};

/* Makes sure that it is placed for the attachment's process, and fills in the outcome. */
void probed_group_attach(struct placer *placer, struct probed_group *probed,
                         struct attachment *attachment);
/* Removes its probes from a process, or from all if that is EVERY_PROCESS. */
void probed_group_release(struct placer *placer, struct probed_group *probed, pid_t pid);
/* Removes them all, and places none again. */
void probed_group_give_up(struct placer *placer, struct probed_group *probed);
void probed_group_free(struct placer *placer, struct probed_group *probed);

/* Samples the host's memory on a thread of its own, since a read of /proc can wait for a lock. */
#pragma once

#include "base/worker.h"
#include "record/journal.h"
#include "target/host_memory.h"
#include "target/tracker.h"

struct host_watch {
    struct journal *journal;
    struct tracker *tracker;
    uint64_t period;

    struct worker worker;
    struct cgroup_mount cgroups;
    struct map processes; /* what is kept of each, by pid */
    struct round *round;  /* the one that is being read or waits to be written, or NULL */
    bool round_is_read, all_wanted;
    uint64_t next_round_at, serial;
};

/* Its first three members are the caller's to set. The journal must have begun. */
int host_watch_start(struct host_watch *watch);
void host_watch_free(struct host_watch *watch);

/* The first comes before the ring is drained, and the second after. */
void host_watch_collect(struct host_watch *watch);
int host_watch_write(struct host_watch *watch);
/* Asks for a sample of everything, ahead of the next one. */
void host_watch_sample_soon(struct host_watch *watch);
/* The process has mapped more code, so that its memory map is worth reading again. */
void host_watch_note_mapping(struct host_watch *watch, const struct live_process *process);
int host_watch_end_process(struct host_watch *watch, struct live_process *process);
/* Takes and writes the last samples and maps. */
int host_watch_finish(struct host_watch *watch, uint64_t end);

/* The host's memory figures, from /proc and the cgroup files. One that cannot be read is 0. */
#pragma once

#include "capture/record.h"

#include <limits.h>
#include <sys/types.h>

struct system_sample_record host_memory_of_system(void);
/* Sets `vss` and `rss`, which are counters and cost the process nothing. */
void host_memory_read_sizes(pid_t thread, struct process_sample_record *sample);
/* The kernel walks the process's page tables for this, holding its memory map's lock. */
uint64_t host_memory_pss(pid_t thread);

/* Where the memory controller's hierarchy is mounted. */
struct cgroup_mount {
    int version;           /* 0 if it is not */
    char root[PATH_MAX];   /* the group that is at the mount point */
    char folder[PATH_MAX]; /* the mount point */
};

/* `mountinfo` is the text of that file in /proc, or NULL, and is cut up. */
void cgroup_mount_find(struct cgroup_mount *mount, char *mountinfo);
/*
 * Sets the use and limit of the group with the lowest limit, among the process's own and those
 * above it; of its own if none has one. `groups` is the text of /proc/PID/cgroup, and is cut up.
 */
void cgroup_read(const struct cgroup_mount *mount, char *groups,
                 struct process_sample_record *sample);

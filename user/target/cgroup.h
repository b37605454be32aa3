/* Control groups: the container that a process is in, and the processes that the user chose. */
#pragma once

#include "target/procfs.h"

#define CONTAINER_ID_LENGTH 64

struct container_id {
    char text[CONTAINER_ID_LENGTH + 1];
};

/* The innermost id that starts with `prefix` in the text of /proc/PID/cgroup, or "". */
struct container_id container_id_in(const char *cgroups, const char *prefix);

/* A container, or a cgroup with those below it. All zeroes chooses nothing. */
struct cgroup_choice {
    struct container_id container;
    char folder[PATH_MAX];
};

/* Fails unless the id of exactly one running container starts with `prefix`. */
int cgroup_choose_container(struct cgroup_choice *choice, const char *prefix);
/* `path` is a folder of a cgroup filesystem, or a path as /proc/PID/cgroup shows it. */
int cgroup_choose_path(struct cgroup_choice *choice, const char *path);
bool cgroup_is_chosen(const struct cgroup_choice *choice);
bool cgroup_holds(const struct cgroup_choice *choice, pid_t pid);
/* Fails only when /proc cannot be read or memory runs out. */
int cgroup_list_members(const struct cgroup_choice *choice, pid_list *pids);

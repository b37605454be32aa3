/*
 * Some kernels finish a return probe with a system call, which a seccomp filter then punishes.
 * A system-wide return probe would kill sandboxed targets and bystanders there.
 */
#pragma once

#include <stdbool.h>

struct return_trial {
    bool safe;
    int probe_fd; /* the caller closes it when it has time: that waits for the kernel. Or -1 */
};

/* Tries a return probe on a sandboxed child of ours. Fails if no uprobe can be placed at all. */
int return_trial_run(struct return_trial *trial);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include <linux/types.h>

/* A task that the kernel itself has sent SIGKILL. */
struct doomed_task {
    __u64 time;   /* of the signal */
    __u32 pid;    /* known once it exits */
    __u32 by_oom; /* otherwise it met a limit on CPU time, say, or its pid namespace ended */
};

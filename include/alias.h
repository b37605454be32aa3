/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * BPF can name a task only in the initial pid namespace or in the task's own. A recorder in a
 * container can use neither for a task of a nested namespace, so such a task goes by an alias: its
 * ids in the initial namespace, marked. It is introduced once by a perf sample, which the kernel
 * stamps with its ids in the namespace of whoever opened the perf event.
 */
#pragma once

#include <linux/types.h>

/* Above any pid. */
#define ALIAS_MARK (1U << 30)

struct alias {
    __u64 task; /* its address, which tells it from an earlier thread with the same ids */
    __u32 pid, tid;
};

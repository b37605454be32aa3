/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The OOM killer sends SIGKILL and then marks its victim. It takes both to tell its work: it also
 * marks tasks that were dying already, and what the mark says of a task varies between kernels.
 */
#pragma once

#include "oom_kill.h"
#include "state.bpf.h"

#define SIGKILL 9
#define SEND_SIG_PRIV 1
#define SEND_SIG_FORCED 2 /* what the OOM killer of Linux 4.19 sends */
#define TRACE_SIGNAL_DELIVERED 0
#define LONGEST_KILL_NS 1000000000

/* By the task's address. */
DEFINE_MAP(doomed_tasks, BPF_MAP_TYPE_LRU_HASH, 4096, __u64, struct doomed_task);
/* The last task that each has doomed. */
DEFINE_MAP(killers, BPF_MAP_TYPE_LRU_HASH, 4096, __u64, __u64);

SEC("raw_tracepoint/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
    if ((int)context->args[0] != SIGKILL ||
        (context->args[1] != SEND_SIG_PRIV && context->args[1] != SEND_SIG_FORCED) ||
        (int)context->args[4] != TRACE_SIGNAL_DELIVERED)
        return 0;

    __u64 killer = bpf_get_current_task(), task = context->args[2];
    struct doomed_task doomed = {bpf_ktime_get_ns()};
    bpf_map_update_elem(&doomed_tasks, &task, &doomed, BPF_ANY);
    bpf_map_update_elem(&killers, &killer, &task, BPF_ANY);
    return 0;
}

SEC("raw_tracepoint/mark_victim")
int on_victim(void *context __attribute__((unused)))
{
    __u64 killer = bpf_get_current_task();
    const __u64 *known = bpf_map_lookup_elem(&killers, &killer);
    __u64 task = known ? *known : 0;
    struct doomed_task *doomed = bpf_map_lookup_elem(&doomed_tasks, &task);

    if (doomed && bpf_ktime_get_ns() - doomed->time < LONGEST_KILL_NS)
        doomed->by_oom = true;
    bpf_map_delete_elem(&killers, &killer);
    return 0;
}

/* A task's pid can be read only while it runs. */
SEC("raw_tracepoint/sched_process_exit")
int on_doomed_exit(void *context __attribute__((unused)))
{
    __u64 task = bpf_get_current_task();
    struct doomed_task *doomed = bpf_map_lookup_elem(&doomed_tasks, &task);
    __u32 tid;

    if (doomed && !doomed->pid)
        read_our_ids(&doomed->pid, &tid);
    return 0;
}

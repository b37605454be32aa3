/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Follows threads as they fork, exec, exit and are sampled, for both back ends. */
#pragma once

#include "calls.bpf.h"

/* Every thread is sampled, even as it exits, when nothing would follow its introduction. */
static __always_inline bool identify_sampled(void *context, struct probe_event *event)
{
    if (!identify(event))
        return false;
    if (!is_alias(event->pid))
        return true;
    const struct python_process *process = find_python(event->pid);
    return process && read_word(process->code_type) && introduce(context, event->pid, event->tid);
}

/* A child can allocate before the recorder has heard of it. Only its task's address is known. */
SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    __u64 child = context->args[1];
    __u32 pid, tid;

    read_our_ids(&pid, &tid);
    const struct python_process *parent = find_python(pid);
    if (!parent) {
        bpf_map_delete_elem(&python_children, &child);
        return 0;
    }
    struct python_process inherited = *parent;
    inherited.epoch = bpf_ktime_get_ns();
    inherited.deaths_watched = inherited.has_eras = false;
    bpf_map_update_elem(&python_children, &child, &inherited, BPF_ANY);
    return 0;
}

/* Gives the thread's process. */
static __always_inline __u32 forget_thread(void)
{
    __u64 task = bpf_get_current_task();
    __u32 pid, tid;

    bpf_map_delete_elem(&python_children, &task);
    read_our_ids(&pid, &tid);
    forget_alias(pid, tid);
    bpf_map_delete_elem(&python_walks, &tid);
    bpf_map_delete_elem(&open_calls, &tid);
    bpf_map_delete_elem(&stack_tops, &tid);
    return pid;
}

/* The recorder would hear of it too late: the new program may be in a call by then. */
SEC("raw_tracepoint/sched_process_exec")
int on_exec(void *context)
{
    __u32 pid = forget_thread();

    bpf_map_delete_elem(&python_processes, &pid);
    /* So that its settings are in place by its first call. */
    if (recording)
        introduce(context, pid, pid);
    return 0;
}

SEC("raw_tracepoint/sched_process_exit")
int on_thread_exit(void *context __attribute__((unused)))
{
    __u32 pid = forget_thread();
    __u64 ids = bpf_get_current_pid_tgid();
    struct python_process *python =
        ids >> 32 == (__u32)ids ? bpf_map_lookup_elem(&python_processes, &pid) : NULL;

    if (python)
        python->deaths_watched = python->has_eras = false;
    return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The maps for reading CPython, and what both its stacks and its text need. */
#pragma once

#include "familiar_code.bpf.h"

struct code_key {
    __u64 pid, address;
};

/* Per thread, since a probe can be preempted. */
struct python_walk {
    struct python_process process;
    __u64 head;         /* where the list of thread states begins */
    __u64 thread_state; /* the one being tried, and then this thread's until the next walk */
    __u64 frame;        /* the next to read */
    __u64 pthread;      /* this thread's, once it is known */
    __u64 hash, sent_hash;
    __u64 held_hash; /* of the stack that the recorder holds for the thread's events, or 0 */
    __u64 era;       /* see familiar_code.bpf.h */
    __u32 inner_tid; /* as the process's own pid namespace has it */
    bool busy;       /* a timer's tick can interrupt a probe */
    __u8 object[256 + 8];
    struct probe_event event;
    __u64 frames[PYTHON_MAX_FRAMES];
};

/* By pid, from the recorder. */
DEFINE_MAP(python_processes, BPF_MAP_TYPE_HASH, MAX_PROCESSES, __u32, struct python_process);
/* By the address of a new task, until the recorder has added its process. */
DEFINE_MAP(python_children, BPF_MAP_TYPE_LRU_HASH, MAX_PROCESSES, __u64, struct python_process);
/* By thread id. */
DEFINE_MAP(python_walks, BPF_MAP_TYPE_HASH, 4096, __u32, struct python_walk);
/* The fingerprint of each code object that the recorder has been sent. */
DEFINE_MAP(sent_code, BPF_MAP_TYPE_LRU_HASH, 65536, struct code_key, __u64);

#ifndef PERF_BACKEND
static const struct python_walk no_walk = {};
#endif

static __always_inline void forget_code(__u32 pid, __u64 address)
{
    end_era(pid);
    bpf_map_delete_elem(&sent_code, &(struct code_key){pid, address});
}

static __always_inline const struct python_process *find_python(__u32 pid)
{
    if (!any_python)
        return NULL;
    const struct python_process *process = bpf_map_lookup_elem(&python_processes, &pid);
    __u64 task = process ? 0 : bpf_get_current_task();

    return process ? process : bpf_map_lookup_elem(&python_children, &task);
}

/* How many bytes of a str or bytes object say what it holds, or 0 if it cannot be read. */
static __noinline __u64 object_size(const struct python_layout *layout, __u64 address,
                                    bool is_bytes)
{
    struct {
        __u64 references, type, length, hash;
        __u8 state;
    } head;

    if (bpf_probe_read_user(&head, PY_STRING_STATE + 1, (void *)address))
        return 0;
    if (is_bytes)
        return PY_BYTES_DATA + head.length;
    return (PY_STRING_IS_ASCII(head.state) ? layout->ascii_data : layout->compact_data) +
           head.length * PY_STRING_WIDTH(head.state);
}

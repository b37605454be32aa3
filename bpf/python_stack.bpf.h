/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the current thread's Python frames. Only that thread changes them, so the GIL does not
 * matter. The functions that are not static are verified once, rather than at each turn of a loop.
 */
#pragma once

#include "emit.bpf.h"
#include "python_steps.bpf.h"

/* The verifier follows every turn of a loop. Two nested ones give a thousand turns for sixty. */
#define TURNS 33

static __always_inline bool send_code_object(struct outlet *outlet __attribute__((unused)),
                                             const struct probe_event *event, __u64 size)
{
    return stacks_have_room(size) && emit_with_object(event, size);
}

/* Gives 0 once the thread's state is found or the list has ended. */
__noinline int try_next_thread_state(__u32 tid)
{
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);

    return walk && pass_thread_state(walk);
}

__noinline int try_more_thread_states(__u32 tid)
{
    for (int i = 0; i < TURNS; i++)
        if (!try_next_thread_state(tid))
            return 0;
    return 1;
}

/* Gives 0 once the walk has ended, and then its status says how. */
__noinline int read_next_frame(__u32 tid)
{
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);

    return walk && read_frame(NULL, walk);
}

__noinline int read_more_frames(__u32 tid)
{
    for (int i = 0; i < TURNS; i++)
        if (!read_next_frame(tid))
            return 0;
    return 1;
}

static __always_inline bool find_first_frame(struct python_walk *walk, __u32 tid)
{
    __u32 inner_pid;

    if (!read_ids(walk->process.pid_namespace_inode, &inner_pid, &walk->inner_tid))
        return false;
    enum search_start start = start_search(walk);
    if (start != SEARCH_NEEDED)
        return start == SEARCH_NEEDLESS;
    for (int i = 0; i < TURNS; i++)
        if (!try_more_thread_states(tid))
            return true;
    return false;
}

static __always_inline bool walk_and_send(struct python_walk *walk, __u32 tid, bool is_sample)
{
    if (!find_first_frame(walk, tid))
        return false;
    _Static_assert(TURNS * TURNS > 2 * PYTHON_MAX_FRAMES, "each can come with a mark of a C call");
    for (int i = 0; i < TURNS && read_more_frames(tid); i++)
        continue;

    __u64 count = walk->event.args[0];
    if (!is_worth_sending(walk, count, is_sample) ||
        !emit_stack_record(&walk->event, sizeof(walk->event) + count * sizeof(__u64)))
        return false;
    walk->sent_hash = walk->hash;
    return true;
}

/* Gives 1 if it was sent. */
__noinline int send_python_stack(__u32 pid, __u32 tid, __u32 row)
{
    struct python_walk *walk = start_walk(pid, tid, row);

    if (!walk)
        return 0;
    bool sent = walk_and_send(walk, tid, row == ROW_PYTHON_SAMPLE);
    *(volatile bool *)&walk->busy = false;
    return sent;
}

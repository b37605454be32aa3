/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the current thread's Python frames. Only that thread changes them, so the GIL does not
 * matter. The functions that are not static are verified once, rather than at each turn of a loop.
 */
#pragma once

#include "emit.bpf.h"
#include "python_steps.bpf.h"
#include "scratch.bpf.h"

/* The verifier follows every turn of a loop. Two nested ones give a thousand turns for sixty. */
#define TURNS 33
/* CPython's usual chunk of frames. */
#define NEAR_FRAMES 16384
#define PAGED_FRAMES 24

static __always_inline bool sends_code(const struct outlet *outlet __attribute__((unused)))
{
    return true;
}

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

/* Goes on while the frames' code is familiar. */
static __always_inline void read_frames_by_page(struct python_walk *walk, struct scratch *scratch)
{
    const struct python_layout *layout = &walk->process.layout;
    __u64 first_page = walk->frame & ~(CHUNK - 1);

    _Static_assert(sizeof(scratch->words) >= 2 * CHUNK, "it holds two pages");
    scratch->pages[0] = scratch->pages[1] = 0;
    for (int i = 0; i < PAGED_FRAMES && walk->frame && walk->event.args[0] < PYTHON_MAX_FRAMES;
         i++) {
        __u64 offset = walk->frame % CHUNK, page = walk->frame - offset;
        /* Frames lie together in a few pages, and the marks of calls from C on the C stack. */
        __u64 is_far = -((page - first_page + NEAR_FRAMES) / (2 * NEAR_FRAMES));
        FORGET(is_far);
        is_far >>= 63;
        __u8 *copy = (__u8 *)scratch->words + is_far * CHUNK;

        if (!page || offset + layout->frame_size > CHUNK ||
            (page != scratch->pages[is_far] && bpf_probe_read_user(copy, CHUNK, (void *)page)))
            return;
        scratch->pages[is_far] = page;
        struct parsed_frame frame = parse_frame(layout, copy + offset);
        if (frame.has_code && !is_familiar(walk->era, frame.code))
            return;
        add_frame(walk, &frame);
    }
}

/* Gives 0 if there are no more frames. */
__noinline int read_familiar_frames(__u32 tid)
{
    struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &tid);
    struct scratch *scratch = find_scratch();

    if (!walk || !scratch)
        return 0;
    if (enter_scratch(scratch))
        read_frames_by_page(walk, scratch);
    leave_scratch(scratch);
    if (walk->frame)
        return 1;
    walk->event.status = WALK_WHOLE;
    return 0;
}

__noinline int read_more_frames(__u32 tid, bool by_page)
{
    for (int i = 0; i < TURNS; i++)
        if ((by_page && !read_familiar_frames(tid)) || !read_next_frame(tid))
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
    /* Before 3.11, each frame is an object of its own. */
    bool by_page = walk->era && walk->process.layout.code_instructions;
    for (int i = 0; i < TURNS && read_more_frames(tid, by_page); i++)
        continue;

    bool can_be_held = !is_sample && walk->era && walk->event.status == WALK_WHOLE;
    if (can_be_held && walk->hash == walk->held_hash)
        return true;
    __u64 count = walk->event.args[0];
    if (!is_worth_sending(walk, count, is_sample) ||
        !emit_stack_record(&walk->event, sizeof(walk->event) + count * sizeof(__u64)))
        return false;
    walk->sent_hash = walk->hash;
    walk->held_hash = can_be_held ? walk->hash : 0;
    return true;
}

/* Gives 1 if it was sent, or is the same as the last. */
__noinline int send_python_stack(__u32 pid, __u32 tid, __u32 row)
{
    struct python_walk *walk = start_walk(pid, tid, row);

    if (!walk)
        return 0;
    bool sent = walk_and_send(walk, tid, row == ROW_PYTHON_SAMPLE);
    *(volatile bool *)&walk->busy = false;
    return sent;
}

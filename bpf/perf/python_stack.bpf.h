/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Walks a thread's Python frames, a few dozen to a stage, until the tail calls run out. A step that
 * meets new code is taken again by a stage that has room to send it, and so holds fewer steps.
 */
#pragma once

#include "../python_steps.bpf.h"
#include "emit.bpf.h"

#define THREADS_PER_STAGE 32
#define KNOWN_FRAMES_PER_STAGE 19
#define NEW_FRAMES_PER_STAGE 4

static __always_inline bool sends_code(const struct outlet *outlet)
{
    return outlet->sends_code;
}

static __always_inline bool send_code_object(struct outlet *outlet, const struct probe_event *event,
                                             __u64 size)
{
    struct errand *errand = outlet->errand;

    if (event->args[1] == errand->code && event->args[2] < errand->parts_sent)
        return true;
    errand->last_new_frame = errand->frame;
    errand->outbox.event = *event;
    if (size <= PIECE_SIZE)
        return send_with_small_object(outlet, size, SHARE_OF_STACKS);
    errand->large_size = size;
    return false;
}

static __always_inline struct python_walk *walk_of(const struct outlet *outlet)
{
    return bpf_map_lookup_elem(&python_walks, &outlet->errand->event.tid);
}

/* Out of tail calls, the walk ends as its status says. */
static __always_inline int walk_on(const struct outlet *outlet, enum perf_stage stage)
{
    return continue_in(outlet,
                       outlet->errand->tail_calls < MOST_TAIL_CALLS - 1 ? stage : STAGE_SEND);
}

/* glibc has the kernel clear its copy of a thread's id at exit, so the task points to that. */
static __always_inline bool find_inner_tid(struct python_walk *walk)
{
    __u64 address;

    walk->inner_tid = (__u32)bpf_get_current_pid_tgid();
    if (!walk->process.pid_namespace_inode)
        return true;
    __u64 offset = read_globals().tid_pointer;
    return offset &&
           !bpf_probe_read(&address, sizeof(address), (void *)(bpf_get_current_task() + offset)) &&
           !bpf_probe_read_user(&walk->inner_tid, sizeof(walk->inner_tid), (void *)address);
}

static __always_inline int begin_walk(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct python_walk *walk = start_walk(errand->event.pid, errand->event.tid,
                                          outlet->is_sample ? ROW_PYTHON_SAMPLE : ROW_PYTHON_STACK);

    _Static_assert(sizeof(*walk) <= sizeof(struct zeroes), "a new walk is made of those");
    if (!walk)
        return outlet->is_sample ? end_errand(errand) : continue_in(outlet, STAGE_SEND);
    errand->is_walking = true;
    errand->code = 0;
    enum search_start start = find_inner_tid(walk) ? start_search(walk) : SEARCH_FAILED;
    if (start == SEARCH_NEEDLESS)
        return continue_in(outlet, STAGE_KNOWN_FRAMES);
    walk->event.status = WALK_FAILED;
    return continue_in(outlet, start == SEARCH_NEEDED ? STAGE_FIND_THREAD : STAGE_SEND);
}

static __always_inline int find_thread(struct outlet *outlet)
{
    struct python_walk *walk = walk_of(outlet);

    if (!walk)
        return continue_in(outlet, STAGE_SEND);
    UNROLLED
    for (int i = 0; i < THREADS_PER_STAGE; i++) {
        if (!pass_thread_state(walk)) {
            walk->event.status = WALK_CUT;
            return walk_on(outlet, STAGE_KNOWN_FRAMES);
        }
    }
    return walk_on(outlet, STAGE_FIND_THREAD);
}

/* Gives whether the walk goes on after this many steps. */
static __always_inline bool take_steps(struct outlet *outlet, struct python_walk *walk,
                                       const int steps)
{
    UNROLLED
    for (int i = 0; i < steps; i++) {
        outlet->errand->frame = walk->frame;
        if (!read_frame(outlet, walk))
            return false;
        FORGET_MEMORY();
    }
    return true;
}

static __always_inline int retake_step(struct outlet *outlet, struct python_walk *walk,
                                       enum perf_stage stage)
{
    walk->frame = outlet->errand->frame;
    walk->event.status = WALK_CUT;
    return walk_on(outlet, stage);
}

static __always_inline int known_frames(struct outlet *outlet)
{
    struct python_walk *walk = walk_of(outlet);

    if (!walk)
        return continue_in(outlet, STAGE_SEND);
    if (take_steps(outlet, walk, KNOWN_FRAMES_PER_STAGE))
        return walk_on(outlet, STAGE_KNOWN_FRAMES);
    return READ_AFRESH(walk->event.status) == WALK_FAILED
               ? retake_step(outlet, walk, STAGE_NEW_FRAMES)
               : continue_in(outlet, STAGE_SEND);
}

static __always_inline int new_frames(struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct python_walk *walk = walk_of(outlet);

    if (!walk)
        return continue_in(outlet, STAGE_SEND);
    outlet->sends_code = true;
    errand->large_size = 0;
    errand->last_new_frame = 0;
    /* New code comes in runs. */
    if (take_steps(outlet, walk, NEW_FRAMES_PER_STAGE))
        return walk_on(outlet, errand->last_new_frame == errand->frame ? STAGE_NEW_FRAMES
                                                                       : STAGE_KNOWN_FRAMES);
    return READ_AFRESH(errand->large_size) ? retake_step(outlet, walk, STAGE_LARGE_CODE)
                                           : continue_in(outlet, STAGE_SEND);
}

static __always_inline int large_code(struct outlet *outlet)
{
    struct errand *errand = outlet->errand;

    errand->large = errand->outbox.event;
    errand->code = errand->large.args[1];
    errand->parts_sent = errand->large.args[2] + 1;
    if (send_large_object(outlet, SHARE_OF_STACKS))
        return walk_on(outlet, STAGE_NEW_FRAMES);
    struct python_walk *walk = walk_of(outlet);
    if (walk)
        walk->event.status = WALK_FAILED;
    return continue_in(outlet, STAGE_SEND);
}

static __always_inline void end_walk(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct python_walk *walk = errand->is_walking ? walk_of(outlet) : NULL;

    if (!walk)
        return;
    _Static_assert(sizeof(walk->frames) <= PIECE_SIZE, "a stack is sent in one piece");
    /* Since the walk began, another CPU may have sent code that it names. That must sort first. */
    walk->event.time = bpf_ktime_get_ns();
    __u64 count = bounded(walk->event.args[0] - 1, PYTHON_MAX_FRAMES - 1) + 1;
    bpf_probe_read(&errand->outbox.event, sizeof(walk->event) + count * sizeof(__u64),
                   &walk->event);
    if (is_worth_sending(walk, walk->event.args[0], outlet->is_sample) &&
        send_record(outlet, walk->event.args[0] * sizeof(__u64), SHARE_OF_STACKS)) {
        walk->sent_hash = walk->hash;
        errand->event.flags |= EVENT_PYTHON_STACK;
    }
    *(volatile bool *)&walk->busy = false;
}

#define DEFINE_WALK_STAGE(work)                                                                    \
    DEFINE_STAGE("uprobe", call_##work, work, false)                                               \
    DEFINE_STAGE("perf_event", sample_##work, work, true)

DEFINE_WALK_STAGE(find_thread)
DEFINE_WALK_STAGE(known_frames)
DEFINE_WALK_STAGE(new_frames)
DEFINE_WALK_STAGE(large_code)

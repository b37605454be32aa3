/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A program has 4096 instructions, so a probe's work is done in stages that tail-call one another.
 * An errand is what one hands to the next.
 */
#pragma once

#include "../state.bpf.h"

#define MOST_TAIL_CALLS 32

/* An object in the target's memory, or a string if its size is 0. */
struct peek {
    __u64 address, size;
};

struct errand {
    __u64 users, owner;
    __u32 index, tail_calls;

    struct probe_event event;
    struct probe_stack stack;
    struct probe_spec spec; /* of a result, only its kind */
    __u32 actions;          /* that are still wanted */
    __u16 is_sent_by_hook, is_walking;
    __u32 wanted_peeks; /* a bit for each slot */
    struct peek peeks[PROBE_PEEKS];

    /* The parts of one code object that have been dealt with, and the next if it is too large. */
    __u64 code, parts_sent, large_size;
    struct probe_event large;
    __u64 frame, last_new_frame; /* of the walk's current step, and of the last that sent code */

    /* What is being copied from the target. */
    __u64 cursor, end;
    __s64 outcome;
    __u64 room; /* taken in the buffer, and not yet used */
    struct {
        struct piece piece;
        union {
            __u8 bytes[2 * PIECE_SIZE];
            struct {
                struct probe_event event;
                union {
                    struct probe_stack stack;
                    __u8 tail[PIECE_SIZE];
                };
            };
        };
    } outbox;
};

DEFINE_MAP(errands, BPF_MAP_TYPE_PERCPU_ARRAY, ERRANDS, __u32, struct errand);
DEFINE_MAP(call_stages, BPF_MAP_TYPE_PROG_ARRAY, CALL_STAGES, __u32, __u32);
DEFINE_MAP(sample_stages, BPF_MAP_TYPE_PROG_ARRAY, SAMPLE_STAGES, __u32, __u32);

/* What every step needs. `is_sample` is a constant. */
struct outlet {
    void *context;
    struct errand *errand;
    bool is_sample;
    bool sends_code;
};

/* A timer's tick can interrupt a probe of the same thread. */
static __always_inline __u64 errand_owner(bool is_sample)
{
    return bpf_get_current_task() + is_sample;
}

/* No other CPU touches these, so a count does in place of compare-and-swap. NULL if all are busy.
 */
static __always_inline struct errand *begin_errand(bool is_sample)
{
    UNROLLED
    for (__u32 i = 0; i < ERRANDS; i++) {
        struct errand *errand = element(&errands, i);

        if (!errand)
            return NULL;
        __sync_fetch_and_add(&errand->users, 1);
        if (READ_AFRESH(errand->users) == 1) {
            errand->owner = errand_owner(is_sample);
            errand->index = i;
            errand->tail_calls = errand->wanted_peeks = 0;
            errand->is_sent_by_hook = errand->is_walking = false;
            return errand;
        }
        __sync_fetch_and_add(&errand->users, -1);
    }
    return NULL;
}

static __always_inline struct errand *find_errand(bool is_sample)
{
    __u64 owner = errand_owner(is_sample);

    UNROLLED
    for (__u32 i = 0; i < ERRANDS; i++) {
        struct errand *errand = element(&errands, i);

        if (!errand || errand->owner == owner)
            return errand;
    }
    return NULL;
}

static __always_inline int end_errand(struct errand *errand)
{
    *(volatile __u64 *)&errand->owner = 0;
    __sync_fetch_and_add(&errand->users, -1);
    return 0;
}

static __always_inline struct errand *errand_of(const struct probe_event *event)
{
    return (struct errand *)((char *)event - __builtin_offsetof(struct errand, event));
}

/* The call fails only once the recorder has gone. */
static __always_inline int continue_in(const struct outlet *outlet, enum perf_stage stage)
{
    outlet->errand->tail_calls++;
    bpf_tail_call(outlet->context, outlet->is_sample ? (void *)&sample_stages : &call_stages,
                  stage);
    return end_errand(outlet->errand);
}

#define DEFINE_STAGE(section, name, work, for_samples)                                             \
    SEC(section) int name(void *context)                                                           \
    {                                                                                              \
        struct outlet outlet = {context, find_errand(for_samples), for_samples};                   \
                                                                                                   \
        return outlet.errand ? work(&outlet) : 0;                                                  \
    }

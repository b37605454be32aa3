/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How a probe recognises a stack that the recorder has unwound before. Unwinding depends on a few
 * registers and words of the stack, and on nothing else. A shape says where those are, and a name
 * is a hash of what they hold. Every part of a shape that is used goes into the name, so one that
 * is read while it is being replaced gives a name that nobody knows.
 */
#pragma once

#include "probe_event.h"

/* An origin or a name can be at any of this many neighbouring places in its table. */
#define KNOWN_WAYS 8
#define KNOWN_SHAPES 16384
#define KNOWN_NAMES 32768
#define KNOWN_FIRST_WAY(hash, places) (((hash) >> 40) % (places) & ~(KNOWN_WAYS - 1))

#define SHAPE_RUNS 16
#define SHAPE_SLOTS 256
#define RUN_SLOTS 64
#define RUN_WORDS 1024

enum shape_register {
    SHAPE_FP = 1 << 0,
    SHAPE_BASE = 1 << 1,
    SHAPE_LINK = 1 << 2,
};

/* A part of the stack that is read at once. Its start is in words from the stack pointer. */
struct shape_run {
    __u16 start, length, slot_count;
};

struct stack_shape {
    __u16 registers;
    struct shape_run runs[SHAPE_RUNS]; /* up to the first with no slots */
    __u16 slots[SHAPE_SLOTS];          /* of each run in turn, in words from its start */
};

struct known_index {
    __u64 origins[KNOWN_SHAPES]; /* of the shape at the same place in its own map */
    __u64 names[KNOWN_NAMES];
};

/* Follows an event with EVENT_KNOWN_STACK. */
struct probe_known_stack {
    __u64 name, sp;
};

SHARED_INLINE __u64 stack_origin(const struct probe_stack *at, __u64 from_caller)
{
    return probe_mix(probe_mix(probe_mix(from_caller, at->probe_pc), at->pc), at->sp);
}

SHARED_INLINE __u64 begin_name(__u64 origin, const struct probe_stack *at, __u64 registers)
{
    __u64 name = probe_mix(origin + registers, at->fp * (registers / SHAPE_FP & 1));

    name = probe_mix(name, at->base * (registers / SHAPE_BASE & 1));
    return probe_mix(name, at->link * (registers / SHAPE_LINK & 1));
}

SHARED_INLINE __u64 name_run(__u64 name, __u64 start, __u64 length, __u64 slot_count)
{
    return probe_mix(name, start << 32 | length << 16 | slot_count);
}

SHARED_INLINE __u64 name_slot(__u64 name, __u64 slot, __u64 word)
{
    return probe_mix(name + slot, word);
}

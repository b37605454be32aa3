/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How much of a thread's stack to copy, for both back ends. */
#pragma once

#include "state.bpf.h"

/* The end of the stack that holds `sp`, or 0 if it is further than can be copied. */
static __noinline __u64 find_stack_top(__u32 tid, __u64 sp)
{
    __u64 *known = bpf_map_lookup_elem(&stack_tops, &tid);
    __u64 top = known ? *known : 0;

    if (top > sp && top - sp <= PROBE_MAX_STACK - CHUNK)
        return top;

    /* Downwards, since a large local array can leave untouched pages inside a stack. */
    __u64 limit = (sp & ~(CHUNK - 1)) + PROBE_MAX_STACK;
    __u32 unreadable = 0;
    UNROLLED_FOR_PERF
    for (__u8 byte; unreadable < PROBE_MAX_STACK / CHUNK - 1; unreadable++)
        if (!bpf_probe_read_user(&byte, 1, (void *)(limit - unreadable * CHUNK - 1)))
            break;
    if (!unreadable)
        return 0;
    top = limit - unreadable * CHUNK;
    bpf_map_update_elem(&stack_tops, &tid, &top, BPF_ANY);
    /* Read back, so that the verifier forgets how many turns the loop took. */
    known = bpf_map_lookup_elem(&stack_tops, &tid);
    return known ? *known : 0;
}

/* `stack` holds the registers. */
static __always_inline void measure_stack(struct probe_stack *stack, __u32 tid)
{
    __u64 sp = stack->sp, top = find_stack_top(tid, sp);

    stack->top = top;
    stack->start = sp;
    stack->size = (top ?: (sp & ~(CHUNK - 1)) + PROBE_MAX_STACK) - sp;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A stack with every free would double the cost of tracing. What matters is who frees a pile of
 * blocks at once, so a thread sends one only with the 4th, 8th, 16th... free since its last
 * allocation, and with at most one free in FREE_STACK_PRICE.
 */
#pragma once

#include "state.bpf.h"

#define FIRST_SAMPLED_FREE 4
#define FREE_STACK_PRICE 32
#define FREE_STACK_SAVINGS (8 * FREE_STACK_PRICE)

#define FREE_RUNS 4096

struct free_run {
    __u64 owner; /* a thread and a family */
    __u32 length;
    __u32 debt; /* each stack adds its price, and each free pays off 1 */
    __u8 rest_of_cache_line[48];
};

/* By a hash of the owner. A clash costs only a sample. */
DEFINE_MAP(free_runs, BPF_MAP_TYPE_ARRAY, FREE_RUNS, __u32, struct free_run);

static __always_inline bool earns_stack(struct free_run *run)
{
    __u32 length = ++run->length;

    if (run->debt)
        run->debt--;
    if (length < FIRST_SAMPLED_FREE || length & (length - 1))
        return false;
    /* Short runs are common, and must leave something for the long ones. */
    __u32 reserve = FREE_STACK_SAVINGS / 2 * FIRST_SAMPLED_FREE / length;
    if (run->debt + FREE_STACK_PRICE + reserve > FREE_STACK_SAVINGS)
        return false;
    run->debt += FREE_STACK_PRICE;
    return true;
}

/* For a call that wants stacks. Gives the actions that are still wanted. */
static __noinline __u32 ration_stacks(struct probe_event *event, __u32 kind, __u32 actions)
{
    __u64 owner = (__u64)event->tid << 32 | KIND_FAMILY(kind);
    __u32 place = (event->tid + KIND_FAMILY(kind) * (FREE_RUNS / FAMILY_COUNT)) % FREE_RUNS;
    struct free_run *run = bpf_map_lookup_elem(&free_runs, &place);

    if (!run)
        return actions;
    if (run->owner != owner) {
        run->owner = owner;
        run->length = run->debt = 0;
    }
    if (!(actions & PROBE_FREES)) {
        run->length = 0;
        return actions;
    }
    if (!earns_stack(run))
        return actions & ~(PROBE_STACK | PROBE_PYTHON_STACK);
    event->flags |= EVENT_FREE_STACK;
    return actions;
}

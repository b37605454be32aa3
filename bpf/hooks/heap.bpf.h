/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Drops the allocator's calls to itself, and what is below --min-size. */
#pragma once

#include "../heap_filter.bpf.h"
#include "../peek.bpf.h"

#include <linux/mman.h>

/* An allocator calls itself from nearby code, and with less stack than a signal's frame takes. */
#define INNER_CALL_STACK 1024
#define INNER_CALL_CODE (256 * 1024)

#define HEAP_STACKS (PROBE_STACK | PROBE_PYTHON_STACK)

/*
 * Operator new is left out: it can run the job's own handler, and after an exception its call
 * would seem open for ever. The recorder pairs it with its inner malloc instead.
 */
static __always_inline bool encloses(const struct open_call *open, const struct probe_event *event,
                                     __u32 kind)
{
    __u64 depth = open->caller_sp - event->args[CONTEXT_ARG];
    bool same_block = open->args[HEAP_OLD] == event->args[HEAP_OLD];

    if (depth >= INNER_CALL_STACK || KIND_FAMILY(open->kind) != FAMILY_HEAP ||
        open->kind == CALL_NEW)
        return false;
    if (!depth && open->kind == kind)
        return same_block && open->args[HEAP_SIZE] == event->args[HEAP_SIZE];
    if (kind >= CALL_MUNMAP || open->kind >= CALL_MUNMAP || (kind == CALL_FREE && !same_block))
        return false;
    return !depth ||
           event->args[CALLER_ARG] - open->probe_pc + INNER_CALL_CODE < 2 * INNER_CALL_CODE;
}

static __noinline bool is_inner_call(const struct probe_event *event, __u32 kind)
{
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);

    UNROLLED
    for (int i = 0; calls && i < PROBE_OPEN_CALLS; i++)
        if (encloses(&calls->slots[i], event, kind))
            return true;
    return false;
}

static __always_inline __u64 saturated_product(__u64 size, __u64 count)
{
    __u64 most = ~0ULL / (count ?: 1);

    FORGET(most); /* or the compiler asks for a 128-bit multiplication */
    return size > most ? ~0ULL : size * count;
}

static __always_inline __u32 heap_entry(struct probe_event *event, __u32 kind, __u32 actions)
{
    __u64 *args = event->args;

    if (kind == CALL_CALLOC || kind == CALL_REALLOCARRAY)
        args[HEAP_SIZE] = saturated_product(args[HEAP_SIZE], args[HEAP_COUNT]);
    if (kind <= CALL_REALLOCARRAY && settings.min_heap_size &&
        !heap_filter_has(heap_filter_index(event->pid, args[HEAP_OLD])))
        args[HEAP_OLD] = 0;

    bool takes =
        (kind <= CALL_REALLOCARRAY || kind == CALL_MUNMAP || kind == CALL_MREMAP) && args[HEAP_OLD];
    /* A small mapping can replace part of a large one, or grow into one. */
    bool gives =
        kind != CALL_FREE && (kind == CALL_MMAP || args[HEAP_SIZE] >= settings.min_heap_size);
    if ((!takes && !gives) || is_inner_call(event, kind))
        return 0;
    if (takes)
        emit_from_hook(event);
    return kind == CALL_NEW ? actions | PROBE_RESULT_OPTIONAL : actions;
}

static __always_inline __u32 mapping_result(const struct probe_event *event, __u32 kind,
                                            __u32 actions)
{
    const __u64 *args = event->args;
    bool is_block =
        args[HEAP_SIZE] >= settings.min_heap_size &&
        (kind != CALL_MMAP || (args[HEAP_FLAGS] & MAP_ANONYMOUS && args[HEAP_PROTECTION]));

    return is_block ? actions : actions & ~HEAP_STACKS;
}

static __always_inline __u32 block_result(struct probe_event *event, __u32 kind, __u32 actions)
{
    __u64 *args = event->args;

    if (kind == CALL_POSIX_MEMALIGN)
        args[RESULT_ARG] = event->status ? 0 : args[HEAP_OLD];
    if (kind > CALL_REALLOCARRAY)
        args[HEAP_OLD] = 0;
    if (!settings.min_heap_size)
        return actions;

    /* A realloc that fails gives back the block that it took. */
    __u64 live = args[RESULT_ARG] ?: args[HEAP_OLD];
    if (!args[HEAP_SIZE] || (args[RESULT_ARG] && args[HEAP_SIZE] < settings.min_heap_size))
        return 0;
    if (live)
        heap_filter_add(heap_filter_index(event->pid, live));
    return actions;
}

static __noinline __u32 heap_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    if (!(event->flags & EVENT_RESULT))
        return heap_entry(event, kind, actions);
    return kind >= CALL_MUNMAP ? mapping_result(event, kind, actions)
                               : block_result(event, kind, actions);
}

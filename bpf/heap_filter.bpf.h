/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The counters that let a free through under --min-size. See calls/heap.h. */
#pragma once

#include "calls/heap.h"
#include "state.bpf.h"

#ifdef PERF_BACKEND

/* A counter is the difference of the two. The recorder writes only the second. */
DEFINE_MAP(heap_raised, BPF_MAP_TYPE_ARRAY, 1 << HEAP_FILTER_BITS, __u32, __u32);
DEFINE_MAP(heap_lowered, BPF_MAP_TYPE_ARRAY, 1 << HEAP_FILTER_BITS, __u32, __u32);

static __always_inline bool heap_filter_has(__u64 index)
{
    const __u32 *lowered = element(&heap_lowered, index);

    if (!lowered)
        return true;
    __u32 gone = READ_AFRESH(*lowered); /* first, so that it is never ahead of the other */
    const __u32 *raised = element(&heap_raised, index);
    return !raised || *raised != gone;
}

static __always_inline void heap_filter_add(__u64 index)
{
    __u32 *raised = element(&heap_raised, index);

    if (raised)
        __sync_fetch_and_add(raised, 1);
}

#else

__u32 heap_filter[1 << HEAP_FILTER_BITS] = {};

static __always_inline bool heap_filter_has(__u64 index)
{
    return heap_filter[index];
}

static __always_inline void heap_filter_add(__u64 index)
{
    __sync_fetch_and_add(&heap_filter[index], 1);
}

#endif

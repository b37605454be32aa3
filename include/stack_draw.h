/*
 * The odds that an allocation keeps its stack under --sample-stacks. The probe draws by them, and
 * the recorder works them out again from the same event, to store them.
 */
#pragma once

#include "calls/custom.h"
#include "calls/driver.h"
#include "calls/frameworks.h"
#include "calls/heap.h"
#include "calls/tensors.h"
#include "calls/torch_npu.h"

/* The size of a call that is in no draw. */
#define NEVER_DRAWN (~0ULL)
/* A pool's segments are known by their site, and none is smaller than this. */
#define LEAST_SEGMENT (2ULL << 20)

/*
 * Only plain blocks are drawn. A failure is rare and wants its line. A handle or a mapping is rare
 * too, and is followed through later calls.
 */
static inline __attribute__((always_inline)) __u64 drawn_size(const struct probe_event *event,
                                                              __u32 kind)
{
    const __u64 *args = event->args;

    /* A pool's record of a free has a negative size, which is past any limit. */
    if (kind == CALL_TENSOR_NEW || (kind >= CALL_REPORT_BY_OFFSET && kind <= CALL_POOL_ALLOCATE))
        return args[1];
    if (event->status)
        return NEVER_DRAWN;
    if (kind == CALL_HAL_ALLOC)
        return args[1] < LEAST_SEGMENT ? args[1] : NEVER_DRAWN;
    if (kind == CALL_RT_POOL_ALLOC)
        return args[1];
    if (kind == CALL_CUSTOM_ALLOC_OUT || kind == CALL_CUSTOM_ALLOC_STATUS)
        return args[CUSTOM_ADDRESS] ? args[CUSTOM_SIZE] : NEVER_DRAWN;
    if (!args[RESULT_ARG])
        return NEVER_DRAWN;
    if (kind == CALL_MINDSPORE_ALLOC)
        return args[0];
    if (kind == CALL_CUSTOM_ALLOC)
        return args[CUSTOM_SIZE];
    return kind >= CALL_REALLOC && kind <= CALL_NEW ? args[HEAP_SIZE] : NEVER_DRAWN;
}

/*
 * One block in 2^N keeps its stack, where 2^N such blocks just fit in `sample_bytes`, which is
 * below 2^32. This gives N one bits. A power of two makes the draw fair and each estimate whole.
 */
static inline __attribute__((always_inline)) __u32 draw_mask(__u64 sample_bytes, __u64 size)
{
    __u64 mask = sample_bytes / (size ?: 1) >> 1;

    mask |= mask >> 1;
    mask |= mask >> 2;
    mask |= mask >> 4;
    mask |= mask >> 8;
    return (__u32)(mask | mask >> 16);
}

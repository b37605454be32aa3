/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads torch_npu's records, results and errors, and drops the stacks that none of them needs. */
#pragma once

#include "../peek.bpf.h"
#include "calls/torch_npu.h"

#define POOL_STACKS (PROBE_STACK | PROBE_PYTHON_STACK)
#define REUSE_TAG 2

/* "NPU out of memory. NPUWo", as little-endian words. */
#define OOM_TEXT_0 0x2074756f2055504eULL
#define OOM_TEXT_1 0x726f6d656d20666fULL
#define WORKSPACE_TEXT_2 0x6f5755504e202e79ULL

/* What cannot be read is zeroes, which no record or result is. */
static __always_inline __u32 read_usage(struct probe_event *event, __u32 actions)
{
    const __u64 *usage = (const __u64 *)event->args[0];

    bpf_probe_read_user(&event->status, sizeof(event->status), usage);
    bpf_probe_read_user(event->args, sizeof(event->args), usage + 1);
    if ((__u8)event->status != DEVICE_TYPE_NPU)
        return actions & ~POOL_STACKS;
    if ((__s64)event->args[1] > 0)
        return actions;
    /* A free has a second record, for the block's reuse. The layouts say so in different tags. */
    bool is_reuse = (__u8)(event->status >> 16) == REUSE_TAG || event->status >> 24 == REUSE_TAG;
    return is_reuse ? actions & ~POOL_STACKS : actions | PROBE_FREES;
}

static __always_inline __u32 read_data_pointer(struct probe_event *event, __u32 actions)
{
    __u64 *args = event->args, size = args[ALLOCATE_SIZE];

    if (!size)
        return 0;
    bpf_probe_read_user(&args[ALLOCATE_SIZE], 4 * sizeof(*args), (void *)args[0]);
    args[ALLOCATE_ADDRESS] = args[ALLOCATE_SIZE];
    args[ALLOCATE_SIZE] = size;
    return actions;
}

/* A c10::Error has its vtable and then its message, which starts with a pointer in both ABIs. */
static __always_inline __u32 read_error(struct probe_event *event, __u32 actions)
{
    __u64 *text = event->args;

    bpf_probe_read_user(text, 3 * sizeof(*text), (void *)read_word(event->args[0] + 8));
    if (text[0] != OOM_TEXT_0 || text[1] != OOM_TEXT_1)
        return actions & ~POOL_STACKS;
    event->status = text[2] == WORKSPACE_TEXT_2 ? THROWN_WORKSPACE_OOM : THROWN_POOL_OOM;
    return actions;
}

static __noinline __u32 torch_npu_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    if (kind == CALL_THROW)
        return read_error(event, actions);
    return kind == CALL_POOL_ALLOCATE ? read_data_pointer(event, actions)
                                      : read_usage(event, actions);
}

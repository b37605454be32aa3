/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Introduces to the recorder the threads that go by an alias. See alias.h. */
#pragma once

#include "state.bpf.h"

/* The side band of each CPU. libbpf sizes it. */
DEFINE_MAP(side_bands, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32, __u32);
/* The recorder sets the value of a thread that is outside its namespace. One that is evicted is
 * only introduced again. */
DEFINE_MAP(introduced, BPF_MAP_TYPE_LRU_HASH, MAX_THREADS, struct alias, __u8);

static __always_inline bool is_alias(__u32 id)
{
    return id & ALIAS_MARK && IN_PID_NAMESPACE;
}

static __noinline bool introduce_alias(void *context, __u32 pid, __u32 tid)
{
    struct alias alias = {bpf_get_current_task(), pid, tid};
    const __u8 *outside = bpf_map_lookup_elem(&introduced, &alias);
    __u8 no = 0;

    if (outside)
        return !*outside;
    bpf_map_update_elem(&introduced, &alias, &no, BPF_ANY);
    if (!bpf_perf_event_output(context, &side_bands, BPF_F_CURRENT_CPU, &alias, sizeof(alias)))
        return true;
    bpf_map_delete_elem(&introduced, &alias);
    count_loss(pid);
    return false;
}

/* Before an event's time is read. False if the recorder could not tell whose it is. */
static __always_inline bool introduce(void *context, __u32 pid, __u32 tid)
{
    return !is_alias(pid) || introduce_alias(context, pid, tid);
}

static __always_inline void forget_alias(__u32 pid, __u32 tid)
{
    if (is_alias(pid))
        bpf_map_delete_elem(&introduced, &(struct alias){bpf_get_current_task(), pid, tid});
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "../peek.bpf.h"
#include "calls/driver.h"

/* The runtime rounds a size up to 32 bytes, and adds a few more that depend on the chip. */
#define MAX_ACL_PADDING 1024
#define HAL_INFO_HBM 2
#define HAL_SIDE_DEVICE 1
#define RT_REGISTER_PINNED 0x10000000

/* A thread's last call to an acl allocator, until it has been given its memory. */
struct acl_request {
    __u64 size, time;
    __u32 pid;
    __u16 row, kind;
};

DEFINE_MAP(acl_requests, BPF_MAP_TYPE_LRU_HASH, MAX_THREADS, __u32, struct acl_request);

static __always_inline void note_acl_request(const struct probe_event *event, __u32 kind)
{
    struct acl_request request = {event->args[0], event->time, event->pid, event->row, kind};
    struct acl_request *last = bpf_map_lookup_elem(&acl_requests, &event->tid);

    if (last)
        *last = request;
    else
        bpf_map_update_elem(&acl_requests, &event->tid, &request, BPF_ANY);
}

/* A request outlasts a failure, since the runtime tries again with other pages. */
static __always_inline void add_acl_request(struct probe_event *event, __u32 kind)
{
    struct acl_request *request = bpf_map_lookup_elem(&acl_requests, &event->tid);

    if (!request || request->pid != event->pid || request->kind != kind ||
        event->args[1] - request->size > MAX_ACL_PADDING)
        return;
    event->args[ASKED_SIZE_ARG] = request->size;
    event->args[ASKED_ROW_ARG] = request->row;
    event->args[ASKED_TIME_ARG] = request->time;
    if (!event->status)
        request->size = 0;
}

static __always_inline __u64 flag_of_properties(__u64 address)
{
    struct {
        __u32 side, device, module, pages;
    } properties;

    if (bpf_probe_read_user(&properties, sizeof(properties), (void *)address))
        return HAL_SPACE_UNREAD << HAL_SPACE_SHIFT;
    __u64 place = properties.side == HAL_SIDE_DEVICE
                      ? HAL_SPACE_DEVICE << HAL_SPACE_SHIFT | (properties.device & HAL_DEVICE_MASK)
                      : HAL_SPACE_HOST << HAL_SPACE_SHIFT;
    return place | (__u64)properties.module << HAL_MODULE_SHIFT |
           (properties.pages & 1) * HAL_HUGE_PAGES | (properties.pages >> 1 & 1) * HAL_GIANT_PAGES;
}

/* Normal and huge pages are added up, as aclrtGetMemInfo does. */
static __always_inline bool read_memory_info(struct probe_event *event)
{
    struct {
        __u64 total, free, huge_total, huge_free;
    } info;

    if (event->status || bpf_probe_read_user(&info, sizeof(info), (void *)event->args[2]))
        return false;
    event->args[1] = info.total + info.huge_total;
    event->args[2] = info.free + info.huge_free;
    return true;
}

static __always_inline bool is_inside_call(const struct probe_event *event, __u32 kind)
{
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);

    UNROLLED
    for (int i = 0; i < PROBE_OPEN_CALLS; i++)
        if (calls && calls->slots[i].caller_sp && calls->slots[i].kind == kind)
            return true;
    return false;
}

static __always_inline bool is_inside_pool(const struct probe_event *event)
{
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);

    UNROLLED
    for (int i = 0; i < PROBE_OPEN_CALLS; i++)
        if (calls && calls->slots[i].caller_sp &&
            (calls->slots[i].kind == CALL_RT_POOL_ALLOC ||
             KIND_FAMILY(calls->slots[i].kind) == FAMILY_CUSTOM))
            return true;
    return false;
}

static __noinline bool driver_entry_is_wanted(const struct probe_event *event, __u32 kind)
{
    switch (kind) {
    case CALL_HAL_MEMORY_INFO:
        return (__u32)event->args[1] == HAL_INFO_HBM;
    case CALL_RT_REGISTER:
        return event->args[2] & RT_REGISTER_PINNED;
    case CALL_HAL_IMPORT:
    case CALL_HAL_IPC_OPEN:
    case CALL_HAL_UNREGISTER:
        /* One version of a function can call another. The outermost speaks for both. */
        return !is_inside_call(event, kind);
    default:
        note_acl_request(event, kind);
        return false;
    }
}

static __noinline bool driver_result_is_wanted(struct probe_event *event, __u32 kind)
{
    if (kind == CALL_HAL_MEMORY_INFO)
        return read_memory_info(event);
    if (kind == CALL_HAL_CREATE)
        event->args[2] = flag_of_properties(event->args[2]);
    if (kind == CALL_RT_POOL_ALLOC)
        add_acl_request(event, CALL_ASK_POOL);
    else if (event->args[2] >> HAL_MODULE_SHIFT == HAL_MODULE_APP)
        add_acl_request(event, kind == CALL_HAL_CREATE ? CALL_ASK_HANDLE : CALL_ASK_BLOCK);
    if (event->status && is_inside_pool(event))
        event->args[ASKED_ROW_ARG] |= ASKED_INSIDE_POOL;
    return true;
}

static __always_inline __u32 driver_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    /* Its stack went with its entry. */
    if (kind == CALL_HAL_UNMAP)
        return actions & ~(PROBE_STACK | PROBE_PYTHON_STACK);

    bool wanted = event->flags & EVENT_RESULT ? driver_result_is_wanted(event, kind)
                                              : driver_entry_is_wanted(event, kind);

    return wanted ? actions : 0;
}

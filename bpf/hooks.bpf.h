/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a family must read at the probe, because it is gone a moment later. A hook runs at a call's
 * entry, before its result is awaited, or at its result, with EVENT_RESULT set. It can change the
 * event's arguments and send peeks. It gives the actions that are still wanted; 0 drops the event.
 */
#pragma once

#include "hooks/api.bpf.h"
#include "hooks/driver.bpf.h"
#include "hooks/frameworks.bpf.h"
#include "hooks/heap.bpf.h"
#include "hooks/launches.bpf.h"
#include "hooks/torch_npu.bpf.h"

static __always_inline __u32 run_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    switch (KIND_FAMILY(kind)) {
    case FAMILY_DRIVER:
        return driver_hook(event, kind, actions);
    case FAMILY_LAUNCHES:
        return launches_hook(event, kind, actions);
    case FAMILY_TORCH_NPU:
        return torch_npu_hook(event, kind, actions);
    case FAMILY_FRAMEWORKS:
        return frameworks_hook(event, kind, actions);
    case FAMILY_HEAP:
        return heap_hook(event, kind, actions);
    case FAMILY_API:
        return api_hook(event, kind, actions);
    default:
        return actions;
    }
}

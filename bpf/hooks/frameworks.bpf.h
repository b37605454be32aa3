/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "../peek.bpf.h"
#include "calls/frameworks.h"

static __always_inline void send_vector(struct probe_event *event, const __u32 slot)
{
    __u64 start = read_word(event->args[slot]), size = read_word(event->args[slot] + 8) - start;

    event->args[slot] = size;
    if (size)
        send_peek(event, slot, start, size);
}

static __noinline __u32 frameworks_hook(struct probe_event *event, __u32 kind, __u32 actions)
{
    if (kind == CALL_MINDSPORE_FREE) {
        event->args[0] = read_word(event->args[0]);
        return event->args[0] ? actions : 0;
    }
    send_vector(event, 0);
    if (kind == CALL_MINDSPORE_FREE_PARTS) {
        send_vector(event, VECTOR_KEPT);
        send_vector(event, VECTOR_KEPT_SIZES);
    }
    return actions;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pieces of the target's memory that go ahead of an event. */
#pragma once

#include "emit.bpf.h"

/* A size of 0 is for a string. A peek that finds no room in the ring is left out, uncounted. */
static __noinline __attribute__((unused)) int send_peek(struct probe_event *event, __u32 slot,
                                                        __u64 address, __u64 size)
{
    struct probe_event peek = {event->time, event->pid, event->tid, ROW_PEEK,
                               .args = {address, slot}};

    if (size ? emit_with_object(&peek, size) : try_emit_with_text(&peek))
        event->flags |= EVENT_PEEKED(slot);
    return 0;
}

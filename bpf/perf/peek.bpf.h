/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A hook only asks for what it wants sent. Each send inlined there would not fit in one program. */
#pragma once

#include "emit.bpf.h"

static __always_inline int send_peek(struct probe_event *event, const __u32 slot, __u64 address,
                                     __u64 size)
{
    struct errand *errand = errand_of(event);

    errand->peeks[slot] = (struct peek){address, size};
    errand->wanted_peeks |= 1 << slot;
    return 0;
}

static __always_inline void emit_from_hook(const struct probe_event *event)
{
    errand_of(event)->is_sent_by_hook = true;
}

static __always_inline __u32 emit_with_name(const struct probe_event *event __attribute__((unused)),
                                            __u32 actions)
{
    return actions | PROBE_READ_TEXT;
}

/* A peek that finds no room is left out, uncounted. */
static __always_inline void send_first_peek(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    const struct probe_event *event = &errand->event;
    __u32 wanted = errand->wanted_peeks, lowest = wanted & -wanted;

    _Static_assert(PROBE_PEEKS == 4, "this finds the lowest of four bits");
    __u64 slot = bounded((lowest >> 1) - (lowest >> 3), PROBE_PEEKS - 1);
    errand->wanted_peeks = wanted - lowest;
    errand->large = (struct probe_event){event->time, event->pid, event->tid, ROW_PEEK,
                                         .args = {errand->peeks[slot].address, slot}};
    errand->large_size = errand->peeks[slot].size;
    errand->outbox.event = errand->large;
    if (errand->large_size ? send_large_object(outlet, SHARE_OF_EVENTS) : send_with_text(outlet))
        errand->event.flags |= EVENT_PEEKED(READ_AFRESH(errand->large.args[1]));
}

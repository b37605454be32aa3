/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a hook can send: pieces of the target's memory that go ahead of an event, or the event. */
#pragma once

#ifdef PERF_BACKEND
#include "perf/peek.bpf.h"
#else
#include "emit.bpf.h"

#define SHORT_TEXT_SIZE 152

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

/* The last thing that its hook does. */
static __always_inline void emit_from_hook(const struct probe_event *event)
{
    emit_plain(event);
}

/*
 * The most frequent events have a name, so it takes only its own length in the ring. Gives the
 * actions that are left: a long text, or one that cannot be read, goes the usual way.
 */
static __noinline __u32 emit_with_name(const struct probe_event *event, __u32 actions)
{
    struct {
        struct probe_event event;
        char text[SHORT_TEXT_SIZE];
    } record;
    long length = bpf_probe_read_user_str(record.text, sizeof(record.text), (void *)event->args[0]);

    if (length >= SHORT_TEXT_SIZE)
        return actions | PROBE_READ_TEXT;
    record.event = *event;
    record.event.flags |= length > 0 ? EVENT_TEXT : EVENT_TEXT_UNREAD;
    __u64 size = sizeof(record.event) + (length > 0 ? length : 0);
    FORGET(size);
    if (size > sizeof(record) ||
        bpf_ringbuf_output(&events, &record, size,
                           wake_flag(bpf_ringbuf_query(&events, BPF_RB_PROD_POS), size)))
        count_loss(event->pid);
    return actions & ~PROBE_EMIT_ENTRY;
}

#endif

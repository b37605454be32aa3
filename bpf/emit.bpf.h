/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The transport: how an event, with its stack or text, reaches the recorder. */
#pragma once

#include "stack_extent.bpf.h"

/* A wake-up costs more than an event, so there is one for each sixteenth of the ring. */
static __always_inline __u64 wake_flag(__u64 start, __u64 size)
{
    bool crosses = (start & (ring_size / 16 - 1)) + size + BPF_RINGBUF_HDR_SZ >= ring_size / 16;

    /* A copy this large is mostly of a new thread, whose stack's end the recorder can tell us. */
    return crosses || size > PROBE_MAX_STACK ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void submit(void *record, __u64 size)
{
    __u64 end = bpf_ringbuf_query(&events, BPF_RB_PROD_POS);

    bpf_ringbuf_submit(record, wake_flag(end - size - BPF_RINGBUF_HDR_SZ, size));
}

/* Stacks get three quarters of the ring. The rest is kept for events, so that the books stay exact.
 */
static __always_inline bool stacks_have_room(__u64 size)
{
    return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) + size <= ring_size / 4 * 3;
}

/* For a record that is a stack, and already built. */
static __always_inline bool emit_stack_record(void *record, __u64 size)
{
    __u64 start = bpf_ringbuf_query(&events, BPF_RB_PROD_POS);

    return stacks_have_room(size) &&
           !bpf_ringbuf_output(&events, record, size, wake_flag(start, size));
}

static __noinline int emit_plain(const struct probe_event *event)
{
    struct probe_event *record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);

    if (!record)
        return count_loss(event->pid);
    *record = *event;
    submit(record, sizeof(*record));
    return 0;
}

static __noinline bool try_emit_with_text(const struct probe_event *event)
{
    struct probe_event *record = bpf_ringbuf_reserve(&events, sizeof(*record) + PROBE_TEXT_SIZE, 0);

    if (!record)
        return false;
    *record = *event;
    long length = bpf_probe_read_user_str(record + 1, PROBE_TEXT_SIZE, (void *)event->args[0]);
    record->flags |= length > 0 ? EVENT_TEXT : EVENT_TEXT_UNREAD;
    submit(record, sizeof(*record) + PROBE_TEXT_SIZE);
    return true;
}

static __always_inline int emit_with_text(const struct probe_event *event)
{
    return try_emit_with_text(event) ? 0 : count_loss(event->pid);
}

static __always_inline bool emit_object_in_class(const struct probe_event *event, __u64 size,
                                                 const __u64 capacity)
{
    struct probe_event *record = bpf_ringbuf_reserve(&events, sizeof(*record) + capacity, 0);

    if (!record)
        return false;
    *record = *event;
    FORGET(size);
    if (size > capacity)
        size = capacity;
    bool unread = !size || bpf_probe_read_user(record + 1, size, (void *)event->args[0]);
    record->flags |= unread ? EVENT_TEXT_UNREAD : EVENT_OBJECT;
    record->status = size;
    submit(record, sizeof(*record) + capacity);
    return true;
}

/* With the start of the object at args[0]. A size of 0 says that it cannot be read. */
static __noinline bool emit_with_object(const struct probe_event *event, __u64 size)
{
    if (size <= 256)
        return emit_object_in_class(event, size, 256);
    if (size <= 1024)
        return emit_object_in_class(event, size, 1024);
    if (size <= CHUNK)
        return emit_object_in_class(event, size, CHUNK);
    if (size <= 4 * CHUNK)
        return emit_object_in_class(event, size, 4 * CHUNK);
    return emit_object_in_class(event, size, PROBE_MAX_STACK);
}

struct stack_record {
    struct probe_event event;
    struct probe_stack stack;
    __u8 bytes[];
};

/* The kernel reserves only constant sizes, so each size class is its own copy of this. */
static __always_inline bool emit_in_class(const struct probe_event *event,
                                          const struct probe_stack *stack, const __u64 capacity)
{
    if (!stacks_have_room(capacity))
        return false;
    struct stack_record *record = bpf_ringbuf_reserve(&events, sizeof(*record) + capacity, 0);
    if (!record)
        return false;

    record->event = *event;
    record->event.flags |= EVENT_STACK;
    record->stack = *stack;
    __u64 size = stack->size;
    FORGET(size);
    if (size > capacity || bpf_probe_read_user(record->bytes, size, (void *)stack->start)) {
        /* A read is all or nothing. Page by page, an untouched page spoils only itself. */
        __u64 start = stack->start & ~(CHUNK - 1), end = stack->start + size;
        record->stack.start = start;
        record->stack.size = capacity > CHUNK ? end - start : 0;
        UNROLLED
        for (__u64 offset = 0; capacity > CHUNK && offset < capacity; offset += CHUNK)
            if (start + offset < end)
                bpf_probe_read_user(record->bytes + offset, CHUNK, (void *)(start + offset));
    }
    submit(record, sizeof(*record) + capacity);
    return true;
}

#define TRY_CLASS(capacity)                                                                        \
    if (size <= (capacity))                                                                        \
    return emit_in_class(event, stack, capacity)

static __noinline bool emit_sized(const struct probe_event *event, const struct probe_stack *stack)
{
    /* A copy of more than a page can have a hole, and then it starts on a page boundary. */
    __u64 size = stack->size + (stack->size > CHUNK ? stack->start & (CHUNK - 1) : 0);

    TRY_CLASS(512);
    TRY_CLASS(1024);
    TRY_CLASS(2048);
    TRY_CLASS(CHUNK);
    TRY_CLASS(2 * CHUNK);
    TRY_CLASS(3 * CHUNK);
    TRY_CLASS(4 * CHUNK);
    TRY_CLASS(5 * CHUNK);
    TRY_CLASS(6 * CHUNK);
    TRY_CLASS(8 * CHUNK);
    TRY_CLASS(12 * CHUNK);
    TRY_CLASS(16 * CHUNK);
    return emit_in_class(event, stack, PROBE_MAX_STACK);
}

/* `stack` holds the registers. If the ring has no room for the copy, the event goes without. */
static __always_inline int emit_with_stack(const struct probe_event *event,
                                           struct probe_stack *stack)
{
    measure_stack(stack, event->tid);
    return emit_sized(event, stack) ? 0 : emit_plain(event);
}

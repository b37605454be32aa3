/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The transport: how an event, with its stack or text, reaches its CPU's perf buffer. */
#pragma once

#include "../stack_extent.bpf.h"
#include "errand.bpf.h"

/* By CPU. The recorder sizes the first two. */
DEFINE_MAP(buffers, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32, __u32);
DEFINE_MAP(bytes_read, BPF_MAP_TYPE_ARRAY, 0, __u32, __u64);
DEFINE_MAP(bytes_written, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, __u64);

/* How many quarters of a buffer can be filled. The last is kept so that the books stay exact. */
enum share {
    SHARE_OF_STACKS = 3,
    SHARE_OF_EVENTS = 4,
};

/* For a size that the verifier cannot know to be within its bounds. `mask` is all ones. */
static __always_inline __u64 bounded(__u64 size, const __u64 mask)
{
    FORGET(size);
    return size & mask;
}

static __always_inline void return_room(struct errand *errand)
{
    __u64 *written = element(&bytes_written, 0);

    if (written)
        __sync_fetch_and_add(written, -errand->room);
}

/*
 * Linux 4.19 does not say when it drops a sample, so none is offered unless it has room. This takes
 * room for a record with at most `size` bytes after its event, in at most so many samples.
 */
static __always_inline bool take_room(struct errand *errand, __u64 size, __u64 samples,
                                      const enum share share)
{
    __u64 *written = element(&bytes_written, 0);

    if (!written)
        return false;
    errand->room =
        sizeof(struct probe_event) + size + samples * (SAMPLE_SPACE(sizeof(struct piece)) + 8);
    __sync_fetch_and_add(written, errand->room);
    __s64 unread = READ_AFRESH(*written) - word_of(&bytes_read, bpf_get_smp_processor_id());
    if (unread < (__s64)(read_globals().buffer_size / 4 * share))
        return true;
    return_room(errand);
    return false;
}

/* Its piece has been described. */
static __always_inline bool send_outbox(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    __u64 size =
        sizeof(struct piece) + bounded(READ_AFRESH(errand->outbox.piece.size), 2 * PIECE_SIZE - 1);

    if (bpf_perf_event_output(outlet->context, &buffers, BPF_F_CURRENT_CPU, &errand->outbox, size))
        return false;
    errand->room -= SAMPLE_SPACE(sizeof(struct piece) + READ_AFRESH(errand->outbox.piece.size));
    return true;
}

/* The outbox has an event, and `tail` bytes after it. Another `sent` have gone ahead as pieces. */
static __always_inline bool send_last_piece(const struct outlet *outlet, __u64 tail, __u64 sent)
{
    struct errand *errand = outlet->errand;
    __u64 size = sizeof(struct probe_event) + tail;

    errand->outbox.piece = (struct piece){0, size, errand->index, size + sent};
    bool has_gone = send_outbox(outlet);
    return_room(errand);
    return has_gone;
}

/* For a record that is all in the outbox. */
static __always_inline bool send_record(const struct outlet *outlet, __u64 tail,
                                        const enum share share)
{
    return take_room(outlet->errand, tail, 1, share) && send_last_piece(outlet, tail, 0);
}

static __always_inline void send_plain(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;

    errand->outbox.event = errand->event;
    if (!send_record(outlet, 0, SHARE_OF_EVENTS))
        count_loss(errand->event.pid);
}

/* Each piece is within a page, so an untouched page spoils only itself. */
static __always_inline bool send_next_piece(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    __u64 start = READ_AFRESH(errand->cursor), left = READ_AFRESH(errand->end) - start;
    __u64 size = PIECE_SIZE - start % PIECE_SIZE;

    if (!left)
        return false;
    size = bounded((left < size ? left : size) - 1, PIECE_SIZE - 1) + 1;
    errand->outbox.piece.size = size;
    errand->outcome |= bpf_probe_read(errand->outbox.bytes, size, (void *)start);
    if (!send_outbox(outlet))
        return false;
    size = READ_AFRESH(errand->outbox.piece.size);
    errand->outbox.piece.offset += size;
    errand->cursor += size;
    return true;
}

/*
 * Sends the target's memory as a record's bytes from `offset` on, and keeps room for its last
 * piece. Leaves `outcome` 0 if all could be read.
 */
static __always_inline bool send_pieces(const struct outlet *outlet, __u32 offset, __u64 address,
                                        __u64 size, const enum share share)
{
    struct errand *errand = outlet->errand;

    errand->cursor = (__u64)user_only((void *)address);
    /* It can start among the target's addresses and end beyond them. */
    errand->end = (__u64)user_only((void *)(errand->cursor + size));
    errand->outcome = 0;
    errand->outbox.piece = (struct piece){offset, 0, errand->index};
    if (errand->end < errand->cursor ||
        !take_room(errand, offset + size, size / PIECE_SIZE + 3, share))
        return false;
    UNROLLED
    for (int i = 0; i <= PROBE_MAX_STACK / PIECE_SIZE; i++)
        if (!send_next_piece(outlet))
            break;
    if (READ_AFRESH(errand->cursor) == errand->end)
        return true;
    return_room(errand);
    return false;
}

/* The outbox has an event. It goes with the string at args[0]. */
static __always_inline bool send_with_text(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct probe_event *event = &errand->outbox.event;

    /* By way of memory: some 4.19 verifiers take this helper never to fail, and trap if it does. */
    errand->outcome =
        bpf_probe_read_user_str(errand->outbox.tail, PROBE_TEXT_SIZE, (void *)event->args[0]);
    __s64 length = READ_AFRESH(errand->outcome);
    event->flags |= length > 0 ? EVENT_TEXT : EVENT_TEXT_UNREAD;
    return send_record(outlet, length > 0 ? length : 0, SHARE_OF_EVENTS);
}

/* The outbox has an event. It goes with at most a piece of the object at args[0]. */
static __always_inline bool send_with_small_object(const struct outlet *outlet, __u64 size,
                                                   const enum share share)
{
    struct errand *errand = outlet->errand;
    struct probe_event *event = &errand->outbox.event;

    event->status = size;
    bool unread =
        !size || bpf_probe_read_user(errand->outbox.tail, bounded(size - 1, PIECE_SIZE - 1) + 1,
                                     (void *)event->args[0]);
    event->flags |= unread ? EVENT_TEXT_UNREAD : EVENT_OBJECT;
    return send_record(outlet, READ_AFRESH(event->status), share);
}

/* Sends errand->large with the start of the object at its args[0]. */
static __always_inline bool send_large_object(const struct outlet *outlet, const enum share share)
{
    struct errand *errand = outlet->errand;
    struct probe_event *event = &errand->outbox.event;

    errand->large.status =
        errand->large_size < PROBE_MAX_STACK ? errand->large_size : PROBE_MAX_STACK;
    if (!send_pieces(outlet, sizeof(*event), errand->large.args[0],
                     READ_AFRESH(errand->large.status), share))
        return false;
    *event = errand->large;
    event->flags |= errand->outcome ? EVENT_TEXT_UNREAD : EVENT_OBJECT;
    return send_last_piece(outlet, 0, event->status);
}

/* errand->stack holds the registers. */
static __always_inline bool send_with_stack(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct probe_stack *stack = &errand->stack;

    measure_stack(stack, errand->event.tid);
    __u64 size = READ_AFRESH(stack->size);
    if (size > PROBE_MAX_STACK || !send_pieces(outlet, sizeof(errand->event) + sizeof(*stack),
                                               stack->start, size, SHARE_OF_STACKS))
        return false;
    errand->outbox.event = errand->event;
    errand->outbox.event.flags |= EVENT_STACK;
    errand->outbox.stack = *stack;
    return send_last_piece(outlet, sizeof(*stack), stack->size);
}

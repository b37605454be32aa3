/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sends a stack's name in place of its copy, if the recorder knows it. See known_stack.h. */
#pragma once

#include "emit.bpf.h"
#include "scratch.bpf.h"

struct known_index known_index = {};
DEFINE_MAP(stack_shapes, BPF_MAP_TYPE_ARRAY, KNOWN_SHAPES, __u32, struct stack_shape);

/* `run` is its index, with that of its first slot above. Gives 0 if it cannot be read. */
__noinline __u64 add_run_to_name(__u64 name, __u32 place, __u64 run, __u64 sp, __u64 slot_count)
{
    const struct stack_shape *shape = bpf_map_lookup_elem(&stack_shapes, &place);
    struct scratch *scratch = find_scratch();

    if (!shape || !scratch)
        return 0;
    __u64 start = READ_SHARED(shape->runs[run % SHAPE_RUNS].start);
    __u64 length = READ_SHARED(shape->runs[run % SHAPE_RUNS].length);
    if (length > RUN_WORDS ||
        bpf_probe_read_user(scratch->words, length * 8, (void *)(sp + start * 8)))
        return 0;
    name = name_run(name, start, length, slot_count);
    for (__u64 i = 0; i < RUN_SLOTS && i != slot_count; i++) {
        __u64 slot = READ_SHARED(shape->slots[(run / SHAPE_RUNS + i) % SHAPE_SLOTS]) % RUN_WORDS;
        name = name_slot(name, slot, scratch->words[slot]);
    }
    return name;
}

/* Gives the stack's name if it has this shape and is known, or else 0. */
__noinline __u64 try_shape(__u64 name, __u32 place, __u64 sp)
{
    const struct stack_shape *shape = bpf_map_lookup_elem(&stack_shapes, &place);
    __u64 first_slot = 0;

    if (!shape)
        return 0;
    for (__u64 run = 0; run < SHAPE_RUNS; run++) {
        __u64 slot_count = READ_SHARED(shape->runs[run].slot_count);
        if (!slot_count)
            break;
        name = add_run_to_name(name, place, first_slot * SHAPE_RUNS + run, sp, slot_count);
        if (!name)
            return 0;
        first_slot += slot_count;
    }
    const __u64 *known = &known_index.names[KNOWN_FIRST_WAY(name, KNOWN_NAMES)];
    UNROLLED
    for (int way = 0; way < KNOWN_WAYS; way++)
        if (known[way] == name)
            return name;
    return 0;
}

static __always_inline __u64 find_name(const struct probe_stack *stack, bool from_caller)
{
    __u64 origin = stack_origin(stack, from_caller), name = 0;

    for (__u32 way = 0; way < KNOWN_WAYS && !name; way++) {
        __u32 place = KNOWN_FIRST_WAY(origin, KNOWN_SHAPES) + way;
        if (known_index.origins[place % KNOWN_SHAPES] != origin)
            continue;
        const struct stack_shape *shape = bpf_map_lookup_elem(&stack_shapes, &place);
        if (shape)
            name = try_shape(begin_name(origin, stack, READ_SHARED(shape->registers)), place,
                             stack->sp);
    }
    return name;
}

/* `stack` holds the registers. False if it has to be copied. */
static __noinline bool emit_if_known(const struct probe_event *event,
                                     const struct probe_stack *stack)
{
    struct scratch *scratch = find_scratch();
    struct {
        struct probe_event event;
        struct probe_known_stack stack;
    } * record;

    if (!scratch)
        return false;
    __u64 name = enter_scratch(scratch) ? find_name(stack, event->flags & EVENT_FROM_CALLER) : 0;
    leave_scratch(scratch);
    if (!name || !(record = bpf_ringbuf_reserve(&events, sizeof(*record), 0)))
        return false;
    record->event = *event;
    record->event.flags |= EVENT_STACK | EVENT_KNOWN_STACK;
    record->stack = (struct probe_known_stack){name, stack->sp};
    submit(record, sizeof(*record));
    return true;
}

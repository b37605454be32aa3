/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What both back ends do at a call's entry and at its result. Nothing here sends an event. */
#pragma once

#include "aliases.bpf.h"
#include "free_stacks.bpf.h"
#include "hooks/api.bpf.h"
#include "python_state.bpf.h"
#include "sample_stacks.bpf.h"

/* Says whose event this is. False if it is not to be recorded. */
static __always_inline bool identify(struct probe_event *event)
{
    if (!recording)
        return false;
    read_our_ids(&event->pid, &event->tid);
    return !(any_bystander && bpf_map_lookup_elem(&bystanders, &event->pid));
}

/* Two overlay mounts of one file give it two attachments, and both fire. The first one wins. */
static __noinline bool owns_instruction(__u32 pid, __u32 row, __u64 pc, __u32 probe_key)
{
    struct twin_key key = {pid, row, pc};

    bpf_map_update_elem(&twin_owners, &key, &probe_key, BPF_NOEXIST);
    __u32 *owner = bpf_map_lookup_elem(&twin_owners, &key);
    return !owner || *owner == probe_key;
}

static __always_inline void note_registers(struct probe_stack *stack, struct pt_regs *regs)
{
    stack->probe_pc = stack->pc = REGS_PC(regs);
    stack->sp = REGS_SP(regs);
    stack->fp = REGS_FP(regs);
    stack->base = REGS_BASE(regs);
    stack->link = REGS_LINK(regs);
}

static __always_inline void note_returns(struct probe_stack *stack,
                                         const struct thread_calls *calls)
{
    UNROLLED
    for (int i = 0; i < PROBE_OPEN_CALLS; i++) {
        stack->returns[i].caller_sp = calls->slots[i].caller_sp;
        stack->returns[i].address = calls->slots[i].return_address;
    }
}

/* The slot of a call from this frame, else a free one, else the oldest. */
static __always_inline struct open_call *choose_slot(struct thread_calls *calls, __u64 caller_sp)
{
    __u64 least = ~0ULL;

    UNROLLED
    for (int i = 0; i < PROBE_OPEN_CALLS; i++) {
        __u64 rank = calls->slots[i].caller_sp == caller_sp ? 0 : calls->slots[i].serial + 1;

        if (rank < least) {
            least = rank;
            calls->chosen = i;
        }
    }
    /* By way of the map, so that the verifier follows what comes next once and not for each slot.
     */
    __u64 chosen = calls->chosen;
    FORGET(chosen);
    struct open_call *call = &calls->slots[chosen < PROBE_OPEN_CALLS ? chosen : 0];
    FORGET(call); /* or the index may be spilled, and Linux 4.19 then forgets its bounds */
    return call;
}

static __always_inline __u64 return_address(struct pt_regs *regs __attribute__((unused)),
                                            __u64 caller_sp)
{
    return RETURN_ADDRESS_SIZE ? read_word(caller_sp - RETURN_ADDRESS_SIZE) : REGS_LINK(regs);
}

static __noinline int await_result(struct pt_regs *regs, const struct probe_event *event,
                                   const struct probe_spec *spec, __u32 actions)
{
    __u64 caller_sp = REGS_SP(regs) + spec->frame_size;
    struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);

    if (!calls) {
        ADD_ZEROES(&open_calls, &event->tid, no_calls);
        calls = bpf_map_lookup_elem(&open_calls, &event->tid);
        if (!calls)
            return count_loss(event->pid);
    }

    struct open_call *call = choose_slot(calls, caller_sp);
    /* That call's result will never be known, and it may have been a block. */
    if (call->caller_sp && !(call->actions & (PROBE_RESULT_OPTIONAL | PROBE_MAY_THROW)))
        count_loss(event->pid);
    call->caller_sp = caller_sp;
    call->return_address = return_address(regs, caller_sp);
    call->probe_pc = REGS_PC(regs);
    call->serial = ++calls->count;
    __builtin_memcpy(call->args, event->args, sizeof(call->args));
    call->row = spec->row;
    call->kind = spec->kind;
    call->actions = actions;
    return 0;
}

/* A call that its hook drops still passes an exit, which must not end an older call that threw. */
static __noinline int forget_thrown_call(__u32 tid, __u64 caller_sp)
{
    struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &tid);

    UNROLLED
    for (int i = 0; calls && i < PROBE_OPEN_CALLS; i++) {
        struct open_call *call = &calls->slots[i];
        if (call->caller_sp == caller_sp && call->actions & PROBE_MAY_THROW) {
            call->caller_sp = call->serial = 0;
            break;
        }
    }
    return 0;
}

/* Only a helper can read at a varying place, and it costs more than these comparisons. */
static __always_inline __u64 read_register(struct pt_regs *regs, __u64 index)
{
    const volatile __u64 *words = (void *)regs;
    __u64 value;

    UNROLLED
    for (int argument = 0; argument < 3; argument++) {
        value = words[REGS_ARGUMENT_INDEX(argument)];
        if (index == REGS_ARGUMENT_INDEX(argument))
            return value;
    }
    __u64 other;
    bpf_probe_read_kernel(&other, sizeof(other), (__u64 *)regs + index);
    return other;
}

/* Fills in a zeroed event at a function's entry. NULL if the call is not to be recorded. */
static __always_inline const struct probe_spec *read_entry(struct pt_regs *regs,
                                                           struct probe_event *event)
{
    if (!identify(event) || !introduce(regs, event->pid, event->tid))
        return NULL;
    __u32 key = PROBE_KEY(lane, REGS_PC(regs));
    const struct probe_spec *spec = bpf_map_lookup_elem(&specs, &key);
    if (!spec || (spec->actions & PROBE_TWIN &&
                  !owns_instruction(event->pid, spec->row, REGS_PC(regs), key)))
        return NULL;

    event->row = spec->row;
    UNROLLED
    for (int i = 0; i < PROBE_ARGS && i < spec->arg_count; i++)
        event->args[i] = read_register(regs, spec->arg_registers[i]);

    __u32 actions = spec->actions;
    if (actions & (PROBE_NOTE_CALLER | PROBE_NOTE_FRAME))
        event->args[CONTEXT_ARG] = REGS_SP(regs) + spec->frame_size;
    if (actions & PROBE_KEEP_CALLER)
        event->args[CALLER_ARG] = return_address(regs, event->args[CONTEXT_ARG]) << 16 >> 16;
    if (actions & PROBE_NOTE_CALLER)
        event->args[CONTEXT_ARG] = return_address(regs, event->args[CONTEXT_ARG]);
    if (actions & (PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY))
        event->time = bpf_ktime_get_ns();
    return spec;
}

/* After the entry's hook. Gives the actions that are still wanted. */
static __always_inline __u32 settle_entry(struct pt_regs *regs, struct probe_event *event,
                                          const struct probe_spec *spec, __u32 actions)
{
    if (actions & PROBE_AWAITS)
        await_result(regs, event, spec,
                     actions & PROBE_FREES ? actions & ~(PROBE_STACK | PROBE_PYTHON_STACK)
                                           : actions);
    else if (spec->actions & PROBE_AWAITS)
        forget_thrown_call(event->tid, REGS_SP(regs) + spec->frame_size);
    if (actions & PROBE_STACK && KIND_FAMILY(spec->kind) != FAMILY_HEAP)
        actions = ration_stacks(event, spec->kind, actions);
    if (actions & PROBE_FORGET_CODE)
        forget_code(event->pid, event->args[0]);
    if (actions & PROBE_NO_END)
        event->flags |= EVENT_NO_END;
    return actions & PROBE_EMIT_ENTRY ? sample_stacks(event, spec->kind, actions) : actions;
}

/* Ends a call, and fills in its identified event. NULL if there is nothing to send. */
static __always_inline const struct open_call *read_result(struct pt_regs *regs,
                                                           struct probe_event *event,
                                                           struct thread_calls *calls,
                                                           __u64 caller_sp)
{
    struct open_call *call = choose_slot(calls, caller_sp);
    if (call->caller_sp != caller_sp)
        return NULL;
    call->caller_sp = call->serial = 0;

    __u32 actions = call->actions;
    if (!(actions & PROBE_RETURNS_VALUE))
        event->status = (__u32)REGS_RESULT(regs);
    if (!(actions & PROBE_EMIT_RESULT) && !event->status)
        return NULL;
    event->time = bpf_ktime_get_ns();
    event->row = call->row;
    event->flags = EVENT_RESULT;
    __builtin_memcpy(event->args, call->args, sizeof(event->args));
    if (actions & PROBE_RETURNS_VALUE)
        event->args[RESULT_ARG] = REGS_RESULT(regs);
    if (actions & PROBE_READ_OUT && !event->status &&
        bpf_probe_read_user(&event->args[0], 8, (void *)call->args[0])) {
        count_loss(event->pid);
        return NULL;
    }
    return call;
}

/* At a return instruction of a function that --api times. False if it is not to be recorded. */
static __always_inline bool read_api_exit(struct pt_regs *regs, struct probe_event *event)
{
    *event = (struct probe_event){.time = bpf_ktime_get_ns(), .row = ROW_API_EXIT};
    if (!identify(event))
        return false;
    event->status = (__u32)REGS_RESULT(regs);
    event->args[CONTEXT_ARG] = REGS_SP(regs) + RETURN_ADDRESS_SIZE;
    event->args[API_ARG_LOSSES] = losses_so_far(event->pid);
    return true;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Three programs serve every row of the catalogue: one for a function's entry and two ways to see
 * its result. The others serve --api and follow Python. None uses a kernel structure, or anything
 * newer than Linux 5.10.
 */
#include "aliases.bpf.h"
#include "free_stacks.bpf.h"
#include "hooks.bpf.h"
#include "oom_kill.bpf.h"
#include "python_stack.bpf.h"
#include "python_text.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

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

static __always_inline void describe_stack(struct probe_stack *stack, struct pt_regs *regs,
                                           const struct thread_calls *calls)
{
    stack->probe_pc = stack->pc = REGS_PC(regs);
    stack->sp = REGS_SP(regs);
    stack->fp = REGS_FP(regs);
    stack->base = REGS_BASE(regs);
    stack->link = REGS_LINK(regs);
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
    return &calls->slots[chosen < PROBE_OPEN_CALLS ? chosen : 0];
}

/* The verifier follows the costly paths again for each different thing that it knows of an event.
 */
static __always_inline void blur(struct probe_event *event)
{
    bpf_probe_read_kernel(event, sizeof(*event), event);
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
        bpf_map_update_elem(&open_calls, &event->tid, &no_calls, BPF_NOEXIST);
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

/* These two are apart from their callers, whose frames must leave room for the Python walk's. */
static __noinline int emit_entry_with_stack(struct pt_regs *regs, const struct probe_event *event)
{
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);
    struct probe_stack stack;

    describe_stack(&stack, regs, calls ? calls : &no_calls);
    return emit_with_stack(event, &stack);
}

/* Both routes give the caller's state: some compilers describe no epilogue in .eh_frame. */
static __noinline int emit_result_with_stack(struct pt_regs *regs, struct probe_event *event,
                                             const struct thread_calls *calls,
                                             const struct open_call *call, __u64 caller_sp)
{
    struct probe_stack stack;

    describe_stack(&stack, regs, calls);
    stack.probe_pc = call->probe_pc;
    stack.pc = call->return_address;
    stack.sp = caller_sp;
    event->flags |= EVENT_FROM_CALLER;
    return emit_with_stack(event, &stack);
}

SEC("uprobe")
int on_entry(struct pt_regs *regs)
{
    struct probe_event event = {};

    if (!identify(&event) || !introduce(regs, event.pid, event.tid))
        return 0;
    __u32 key = PROBE_KEY(lane, REGS_PC(regs));
    const struct probe_spec *spec = bpf_map_lookup_elem(&specs, &key);
    if (!spec ||
        (spec->actions & PROBE_TWIN && !owns_instruction(event.pid, spec->row, REGS_PC(regs), key)))
        return 0;

    event.row = spec->row;
    UNROLLED
    for (int i = 0; i < PROBE_ARGS && i < spec->arg_count; i++)
        bpf_probe_read_kernel(&event.args[i], 8, (__u64 *)regs + spec->arg_registers[i]);

    __u32 actions = spec->actions;
    if (actions & (PROBE_NOTE_CALLER | PROBE_NOTE_FRAME))
        event.args[CONTEXT_ARG] = REGS_SP(regs) + spec->frame_size;
    if (actions & PROBE_KEEP_CALLER)
        event.args[CALLER_ARG] = return_address(regs, event.args[CONTEXT_ARG]) << 16 >> 16;
    if (actions & PROBE_NOTE_CALLER)
        event.args[CONTEXT_ARG] = return_address(regs, event.args[CONTEXT_ARG]);
    if (actions & (PROBE_EMIT_ENTRY | PROBE_HOOK_ENTRY))
        event.time = bpf_ktime_get_ns();
    blur(&event);
    if (actions & PROBE_HOOK_ENTRY)
        actions = run_hook(&event, spec->kind, actions);
    if (actions & PROBE_AWAITS)
        await_result(regs, &event, spec,
                     actions & PROBE_FREES ? actions & ~(PROBE_STACK | PROBE_PYTHON_STACK)
                                           : actions);
    else if (spec->actions & PROBE_AWAITS)
        forget_thrown_call(event.tid, REGS_SP(regs) + spec->frame_size);
    if (actions & PROBE_STACK && KIND_FAMILY(spec->kind) != FAMILY_HEAP)
        actions = ration_stacks(&event, spec->kind, actions);
    if (actions & PROBE_FORGET_CODE)
        bpf_map_delete_elem(&sent_code, &(struct code_key){event.pid, event.args[0]});
    if (!(actions & PROBE_EMIT_ENTRY))
        return 0;
    if (actions & PROBE_NO_END)
        event.flags |= EVENT_NO_END;
    if (actions & PROBE_PYTHON_STACK && send_python_stack(event.pid, event.tid, ROW_PYTHON_STACK))
        event.flags |= EVENT_PYTHON_STACK;
    if (actions & PROBE_READ_MESSAGE)
        return emit_with_message(&event);
    /* Both of libstdc++'s layouts start with the pointer. */
    if (actions & PROBE_READ_STD_STRING)
        event.args[0] = read_word(event.args[0]);
    if (actions & (PROBE_READ_TEXT | PROBE_READ_STD_STRING) && event.args[0])
        return emit_with_text(&event);
    return actions & PROBE_STACK ? emit_entry_with_stack(regs, &event) : emit_plain(&event);
}

static __always_inline int finish_call(struct pt_regs *regs, __u64 caller_sp)
{
    struct probe_event event = {};

    if (!identify(&event))
        return 0;
    struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event.tid);
    if (!calls)
        return 0;
    struct open_call *call = choose_slot(calls, caller_sp);
    if (call->caller_sp != caller_sp)
        return 0;
    call->caller_sp = call->serial = 0;

    __u32 actions = call->actions;
    if (!(actions & PROBE_RETURNS_VALUE))
        event.status = (__u32)REGS_RESULT(regs);
    if (!(actions & PROBE_EMIT_RESULT) && !event.status)
        return 0;
    event.time = bpf_ktime_get_ns();
    event.row = call->row;
    event.flags = EVENT_RESULT;
    __builtin_memcpy(event.args, call->args, sizeof(event.args));
    if (actions & PROBE_RETURNS_VALUE)
        event.args[RESULT_ARG] = REGS_RESULT(regs);
    if (actions & PROBE_READ_OUT && !event.status &&
        bpf_probe_read_user(&event.args[0], 8, (void *)call->args[0]))
        return count_loss(event.pid);
    if (actions & PROBE_HOOK_RESULT)
        actions = run_hook(&event, call->kind, actions);
    if (!(actions & PROBE_AWAITS))
        return 0;
    if (actions & PROBE_PYTHON_STACK && send_python_stack(event.pid, event.tid, ROW_PYTHON_STACK))
        event.flags |= EVENT_PYTHON_STACK;
    if (!(actions & PROBE_STACK))
        return emit_plain(&event);
    return emit_result_with_stack(regs, &event, calls, call, caller_sp);
}

/* A return probe: the function has returned. */
SEC("uretprobe")
int on_return(struct pt_regs *regs)
{
    return finish_call(regs, REGS_SP(regs));
}

/* A probe on a return instruction: the function is about to. */
SEC("uprobe")
int on_exit_instruction(struct pt_regs *regs)
{
    return finish_call(regs, REGS_SP(regs) + RETURN_ADDRESS_SIZE);
}

/* A probe on a return instruction of a function that --api times. */
SEC("uprobe")
int on_api_exit(struct pt_regs *regs)
{
    struct probe_event event = {.time = bpf_ktime_get_ns(), .row = ROW_API_EXIT};

    if (!identify(&event))
        return 0;
    event.status = (__u32)REGS_RESULT(regs);
    event.args[CONTEXT_ARG] = REGS_SP(regs) + RETURN_ADDRESS_SIZE;
    event.args[API_ARG_LOSSES] = losses_so_far(event.pid);
    return emit_plain(&event);
}

/* A timer's tick, or a thread leaving its CPU: its stack then stands until it runs again. */
SEC("perf_event")
int on_sample(void *context)
{
    struct probe_event event = {};

    if (!identify(&event))
        return 0;
    /* Every thread comes here, even as it exits, when nothing would follow its introduction. */
    if (is_alias(event.pid)) {
        const struct python_process *process = find_python(event.pid);
        if (!process || !read_word(process->code_type) || !introduce(context, event.pid, event.tid))
            return 0;
    }
    send_python_stack(event.pid, event.tid, ROW_PYTHON_SAMPLE);
    return 0;
}

/* A child can allocate before the recorder has heard of it. Only its task's address is known. */
SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    __u64 child = context->args[1];
    __u32 pid, tid;

    read_our_ids(&pid, &tid);
    const struct python_process *parent = find_python(pid);
    if (!parent) {
        bpf_map_delete_elem(&python_children, &child);
        return 0;
    }
    struct python_process inherited = *parent;
    inherited.epoch = bpf_ktime_get_ns();
    inherited.deaths_watched = false;
    bpf_map_update_elem(&python_children, &child, &inherited, BPF_ANY);
    return 0;
}

/* Gives the thread's process. */
static __always_inline __u32 forget_thread(void)
{
    __u64 task = bpf_get_current_task();
    __u32 pid, tid;

    bpf_map_delete_elem(&python_children, &task);
    read_our_ids(&pid, &tid);
    forget_alias(pid, tid);
    bpf_map_delete_elem(&python_walks, &tid);
    bpf_map_delete_elem(&open_calls, &tid);
    bpf_map_delete_elem(&stack_tops, &tid);
    return pid;
}

/* The recorder would hear of it too late: the new program may be in a call by then. */
SEC("raw_tracepoint/sched_process_exec")
int on_exec(void *context)
{
    __u32 pid = forget_thread();

    bpf_map_delete_elem(&python_processes, &pid);
    /* So that its settings are in place by its first call. */
    if (recording)
        introduce(context, pid, pid);
    return 0;
}

SEC("raw_tracepoint/sched_process_exit")
int on_thread_exit(void *context __attribute__((unused)))
{
    forget_thread();
    return 0;
}

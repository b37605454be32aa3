/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Three programs serve every row of the catalogue: one for a function's entry and two ways to see
 * its result. The others serve --api and follow Python. None uses a kernel structure, or anything
 * newer than Linux 5.10.
 */
#include "calls.bpf.h"
#include "hooks.bpf.h"
#include "known_stack.bpf.h"
#include "oom_kill.bpf.h"
#include "python_stack.bpf.h"
#include "python_text.bpf.h"
#include "tasks.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The verifier follows the costly paths again for each different thing that it knows of an event.
 */
static __always_inline void blur(struct probe_event *event)
{
    bpf_probe_read_kernel(event, sizeof(*event), event);
}

/* These two are apart from their callers, whose frames must leave room for the Python walk's. */
static __noinline int emit_entry_with_stack(struct pt_regs *regs, const struct probe_event *event)
{
    struct probe_stack stack;

    note_registers(&stack, regs);
    if (emit_if_known(event, &stack))
        return 0;
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event->tid);
    note_returns(&stack, calls ? calls : &no_calls);
    return emit_with_stack(event, &stack);
}

/* Both routes give the caller's state: some compilers describe no epilogue in .eh_frame. */
static __noinline int emit_result_with_stack(struct pt_regs *regs, struct probe_event *event,
                                             const struct thread_calls *calls,
                                             const struct open_call *call, __u64 caller_sp)
{
    struct probe_stack stack;

    note_registers(&stack, regs);
    stack.probe_pc = call->probe_pc;
    stack.pc = call->return_address;
    stack.sp = caller_sp;
    event->flags |= EVENT_FROM_CALLER;
    if (emit_if_known(event, &stack))
        return 0;
    note_returns(&stack, calls);
    return emit_with_stack(event, &stack);
}

static __noinline int emit_with_message(struct probe_event *event)
{
    __u64 size;

    if (!find_message(event, &size))
        return emit_plain(event);
    return emit_with_object(event, size) ? 0 : count_loss(event->pid);
}

SEC("uprobe")
int on_entry(struct pt_regs *regs)
{
    struct probe_event event = {};
    const struct probe_spec *spec = read_entry(regs, &event);

    if (!spec)
        return 0;
    __u32 actions = spec->actions;
    blur(&event);
    if (actions & PROBE_HOOK_ENTRY)
        actions = run_hook(&event, spec->kind, actions);
    actions = settle_entry(regs, &event, spec, actions);
    if (!(actions & PROBE_EMIT_ENTRY))
        return 0;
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
    const struct open_call *call = calls ? read_result(regs, &event, calls, caller_sp) : NULL;
    if (!call)
        return 0;

    __u32 actions = call->actions;
    if (actions & PROBE_HOOK_RESULT)
        actions = run_hook(&event, call->kind, actions);
    if (!(actions & PROBE_AWAITS))
        return 0;
    actions = sample_stacks(&event, call->kind, actions);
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
    struct probe_event event;

    return read_api_exit(regs, &event) ? emit_plain(&event) : 0;
}

/* A timer's tick, or a thread leaving its CPU: its stack then stands until it runs again. */
SEC("perf_event")
int on_sample(void *context)
{
    struct probe_event event = {};

    if (identify_sampled(context, &event))
        send_python_stack(event.pid, event.tid, ROW_PYTHON_SAMPLE);
    return 0;
}

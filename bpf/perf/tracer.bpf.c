/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The programs of ../tracer.bpf.c, for Linux 4.19. tests/old_kernel holds them to its rules. */
#define PERF_BACKEND

#include "../calls.bpf.h"
#include "../hooks.bpf.h"
#include "../oom_kill.bpf.h"
#include "../python_text.bpf.h"
#include "../tasks.bpf.h"
#include "python_stack.bpf.h"
#include "task_trial.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* With an event that has been made. False if it is lost. */
static __always_inline bool open_outlet(struct outlet *outlet, const struct probe_event *event)
{
    outlet->errand = begin_errand(outlet->is_sample);
    if (!outlet->errand) {
        if (!outlet->is_sample)
            count_loss(event->pid);
        return false;
    }
    outlet->errand->event = *event;
    return true;
}

SEC("uprobe")
int on_entry(struct pt_regs *regs)
{
    struct probe_event event = {};
    struct outlet outlet = {regs};
    const struct probe_spec *spec = read_entry(regs, &event);

    if (!spec || !open_outlet(&outlet, &event))
        return 0;
    struct errand *errand = outlet.errand;
    errand->spec = *spec;
    errand->actions = errand->spec.actions;
    note_registers(&errand->stack, regs);
    return continue_in(&outlet, STAGE_SETTLE);
}

static __always_inline int finish_call(struct pt_regs *regs, __u64 caller_sp)
{
    struct probe_event event = {};
    struct outlet outlet = {regs};

    if (!identify(&event))
        return 0;
    struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &event.tid);
    const struct open_call *call = calls ? read_result(regs, &event, calls, caller_sp) : NULL;
    if (!call || !open_outlet(&outlet, &event))
        return 0;

    struct errand *errand = outlet.errand;
    errand->spec.kind = call->kind;
    errand->actions = call->actions;
    note_registers(&errand->stack, regs);
    errand->stack.probe_pc = call->probe_pc;
    errand->stack.pc = call->return_address;
    errand->stack.sp = caller_sp;
    return continue_in(&outlet, STAGE_SETTLE);
}

SEC("uretprobe")
int on_return(struct pt_regs *regs)
{
    return finish_call(regs, REGS_SP(regs));
}

SEC("uprobe")
int on_exit_instruction(struct pt_regs *regs)
{
    return finish_call(regs, REGS_SP(regs) + RETURN_ADDRESS_SIZE);
}

SEC("uprobe")
int on_api_exit(struct pt_regs *regs)
{
    struct probe_event event;
    struct outlet outlet = {regs};

    if (!read_api_exit(regs, &event) || !open_outlet(&outlet, &event))
        return 0;
    send_plain(&outlet);
    return end_errand(outlet.errand);
}

SEC("perf_event")
int on_sample(void *context)
{
    struct probe_event event = {};
    struct outlet outlet = {context, .is_sample = true};

    if (!identify_sampled(context, &event) || !open_outlet(&outlet, &event))
        return 0;
    return begin_walk(&outlet);
}

static __always_inline int go_on(const struct outlet *outlet)
{
    const struct errand *errand = outlet->errand;

    if (READ_AFRESH(errand->wanted_peeks))
        return continue_in(outlet, STAGE_PEEK);
    return READ_AFRESH(errand->actions) & PROBE_PYTHON_STACK ? begin_walk(outlet)
                                                             : continue_in(outlet, STAGE_SEND);
}

static __always_inline int settle(struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct probe_event *event = &errand->event;

    if (errand->actions & (event->flags & EVENT_RESULT ? PROBE_HOOK_RESULT : PROBE_HOOK_ENTRY))
        errand->actions = run_hook(event, errand->spec.kind, errand->actions);
    FORGET_MEMORY();
    if (errand->is_sent_by_hook)
        send_plain(outlet);
    if (event->flags & EVENT_RESULT) {
        if (!(errand->actions & PROBE_AWAITS))
            return end_errand(errand);
        errand->actions = sample_stacks(event, errand->spec.kind, errand->actions) &
                          (PROBE_STACK | PROBE_PYTHON_STACK);
    } else {
        errand->actions = settle_entry(outlet->context, event, &errand->spec, errand->actions);
        if (!(READ_AFRESH(errand->actions) & PROBE_EMIT_ENTRY))
            return end_errand(errand);
    }
    return go_on(outlet);
}

static __always_inline int peek(struct outlet *outlet)
{
    send_first_peek(outlet);
    return go_on(outlet);
}

/* These give false if the event is still to be sent. */
static __always_inline bool send_message(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;

    if (!find_message(&errand->event, &errand->large_size))
        return false;
    errand->outbox.event = errand->event;
    if (!send_with_small_object(outlet, READ_AFRESH(errand->large_size), SHARE_OF_EVENTS))
        count_loss(errand->event.pid);
    return true;
}

static __always_inline bool send_stack(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    const struct thread_calls *calls = bpf_map_lookup_elem(&open_calls, &errand->event.tid);

    if (calls)
        note_returns(&errand->stack, calls);
    else
        __builtin_memset(errand->stack.returns, 0, sizeof(errand->stack.returns));
    if (errand->event.flags & EVENT_RESULT)
        errand->event.flags |= EVENT_FROM_CALLER;
    return send_with_stack(outlet);
}

static __always_inline bool send_with_more(const struct outlet *outlet)
{
    struct errand *errand = outlet->errand;
    struct probe_event *event = &errand->event;

    if (errand->actions & PROBE_READ_MESSAGE)
        return send_message(outlet);
    /* Both of libstdc++'s layouts start with the pointer. */
    if (errand->actions & PROBE_READ_STD_STRING)
        event->args[0] = read_word(event->args[0]);
    if (!(errand->actions & (PROBE_READ_TEXT | PROBE_READ_STD_STRING)) || !event->args[0])
        return errand->actions & PROBE_STACK && send_stack(outlet);
    errand->outbox.event = *event;
    if (!send_with_text(outlet))
        count_loss(event->pid);
    return true;
}

static __always_inline int send(struct outlet *outlet)
{
    end_walk(outlet);
    if (!outlet->is_sample && !send_with_more(outlet))
        send_plain(outlet);
    return end_errand(outlet->errand);
}

DEFINE_STAGE("uprobe", call_peek, peek, false)
DEFINE_STAGE("uprobe", call_settle, settle, false)
DEFINE_STAGE("uprobe", call_send, send, false)
DEFINE_STAGE("perf_event", sample_send, send, true)

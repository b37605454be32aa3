#include "reach/interruption.h"

#include "reach/stopped_thread.h"
#include "target/procfs.h"

#include <signal.h>
#include <sys/ptrace.h>

#define BIT_OF(signal) (UINT64_C(1) << ((signal)-1))

/* The kernel discards a signal that would be ignored, unless its target is being traced. */
static bool would_be_discarded(pid_t tid, int signal)
{
    const uint64_t by_default =
        BIT_OF(SIGCHLD) | BIT_OF(SIGCONT) | BIT_OF(SIGURG) | BIT_OF(SIGWINCH);
    struct signal_sets sets;

    return procfs_signals(tid, &sets) &&
           BIT_OF(signal) & (sets.ignored | (by_default & ~sets.caught));
}

void interruption_undo(struct interruption *state, pid_t tid, int event, int signal)
{
    bool was_in_group_stop = state->in_group_stop;

    state->restarted = false;
    state->in_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    if (was_in_group_stop || state->in_group_stop || (event && event != PTRACE_EVENT_STOP) ||
        !stopped_thread_was_interrupted(tid))
        return;
    if (event || would_be_discarded(tid, signal))
        state->restarted = stopped_thread_restart_call(tid, state->had_real_one);
    else
        state->had_real_one = true;
}

void interruption_redo_if_due(const struct interruption *state, pid_t pid, pid_t tid)
{
    struct signal_sets sets;

    if (state->restarted && procfs_signals(tid, &sets) &&
        (sets.pending | (tid == pid ? sets.shared : 0)) & sets.caught & ~sets.blocked)
        stopped_thread_interrupt_call(tid);
}

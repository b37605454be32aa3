/* Keeps a thread's blocking call from failing only because the thread is traced or paused. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* What is remembered of one thread. It starts as zeroes. */
struct interruption {
    bool in_group_stop, restarted, had_real_one;
};

/* At each of its stops. `event` is a PTRACE_EVENT_*, or 0 if a signal is to be delivered. */
void interruption_undo(struct interruption *state, pid_t tid, int event, int signal);
/* At the end of a pause: a signal that came meanwhile is meant to interrupt the call. */
void interruption_redo_if_due(const struct interruption *state, pid_t pid, pid_t tid);

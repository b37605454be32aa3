/* The registers of a thread that is in a ptrace stop. */
#pragma once

#include "base/array.h"
#include "base/util.h"

#include <sys/types.h>

#define REGISTER_WORDS 384

struct thread_registers {
    pid_t tid;
    bool ends_itself, ends_process; /* it is in the system call exit, or exit_group */
    uint64_t sp, thread_pointer;
    uint64_t words[REGISTER_WORDS]; /* general and vector registers, then zeroes */
};

typedef ARRAY(struct thread_registers) register_list;

/* False if it has been killed. */
bool stopped_thread_read(pid_t tid, struct thread_registers *registers);

/*
 * The kernel restarts most calls that a stop interrupts, and lets a few fail with EINTR, such as
 * epoll_wait. These tell whether the thread is leaving one of those, and make it start again.
 */
bool stopped_thread_was_interrupted(pid_t tid);
/* `had_real_interruption` says that a signal's handler has made such a call fail before. */
bool stopped_thread_restart_call(pid_t tid, bool had_real_interruption);
/* Takes that back, for a signal that has come since and is meant to interrupt the call. */
void stopped_thread_interrupt_call(pid_t tid);

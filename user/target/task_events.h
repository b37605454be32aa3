/*
 * Forks, execs, exits and new code mappings, from the kernel's perf side band. It needs no
 * tracepoint or kernel structure, and gives pids in our own namespace.
 */
#pragma once

#include "alias.h"
#include "target/procfs.h"

enum task_event_kind {
    TASK_FORK, /* of a process; threads are left out */
    TASK_EXEC,
    TASK_MAP,
    TASK_ALIAS, /* its pid is 0 if the thread is outside our namespace */
    TASK_THREAD_EXIT,
    TASK_EVENTS_LOST,
};

struct task_event {
    enum task_event_kind kind;
    uint64_t time;
    pid_t pid, tid, parent;
    struct code_region region; /* of TASK_MAP */
    struct alias alias;        /* of TASK_ALIAS */
    char *text;                /* the region's path, or the new program's short name */
};

struct task_events;

/* `epoll_fd` becomes readable whenever there is something to collect. */
struct task_events *task_events_open(int epoll_fd);
void task_events_close(struct task_events *events);
/* Stops at the first result that is not 0. BPF programs can write introductions to each. */
int task_events_each_cpu(const struct task_events *events,
                         int (*visit)(void *context, int cpu, int fd), void *context);
/* Queues everything that has happened so far. */
int task_events_collect(struct task_events *events);
/* The oldest queued event if it is no later than `time`. It is valid until the next call. */
const struct task_event *task_events_next(struct task_events *events, uint64_t time);

/* Which processes are traced, and what each has mapped, kept up to date from task events. */
#pragma once

#include "target/live_process.h"
#include "target/task_events.h"

struct tracker_listener {
    /* A traced process has had this file mapped since `time`, or its live thread has changed. */
    int (*mapped)(void *context, struct live_process *process, const struct mapping *mapping,
                  uint64_t time);
    /* The process is freed afterwards. */
    int (*ended)(void *context, struct live_process *process, uint64_t time, bool by_exec);
    void *context;
};

struct tracker {
    /* Trace whatever maps the HAL. Otherwise, trace the roots and their descendants. */
    bool all_npus;
    struct cgroup_choice cgroup; /* whose members are roots, whenever they join it */
    bool full_command;
    struct tracker_listener listener; /* needed only by one that is given events */

    struct map processes; /* struct live_process *, by pid */
    module_list modules;
    size_t traced_count;
};

void tracker_init(struct tracker *tracker);
void tracker_free(struct tracker *tracker);
/* NULL unless the pid is traced. */
struct live_process *tracker_find(const struct tracker *tracker, pid_t pid);

/* Traces a process that is running already, if it still is. */
int tracker_adopt(struct tracker *tracker, pid_t pid, uint64_t time);
/* Adopts it if it is in the chosen cgroup, and not traced yet. */
int tracker_adopt_member(struct tracker *tracker, pid_t pid, uint64_t time);
/* Adopts every running process that should be traced, and reads each one's mappings anew. */
int tracker_scan(struct tracker *tracker, uint64_t time);
int tracker_apply(struct tracker *tracker, const struct task_event *event);

/*
 * The kernel reports the exit of threads, not of processes. The first call looks for processes
 * that are gone. The second ends them, and comes once the events up to the first are handled.
 */
int tracker_look_for_exits(struct tracker *tracker);
int tracker_end_exited(struct tracker *tracker);

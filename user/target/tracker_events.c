/* Follows forks, execs, mappings and exits as the kernel reports them. */
#include "base/text.h"
#include "target/tracker_parts.h"

#include <unistd.h>

static int apply_fork(struct tracker *tracker, const struct task_event *event)
{
    const struct live_process *parent = tracker_find_known(tracker, event->parent);

    if (!parent || event->pid == getpid())
        return tracker_end_process(tracker, event->pid, event->time, false);
    struct live_process *child =
        tracker_begin_process(tracker, event->pid, parent->pid, parent->command, event->time);
    if (!child)
        return -1;
    child->described = parent->described;
    child->identity = parent->identity;
    child->seen = parent->seen;
    viewpoint_hold(child->seen.viewpoint);
    child->identity.job_pid = 0;
    if (parent->traced)
        identity_read_place(&child->identity, child->pid);
    array_for_each (inherited, &parent->mappings) {
        struct mapping *mapping = live_process_map(child, &inherited->region);
        if (!mapping)
            return -1;
        mapping->module = inherited->module;
        mapping->bias = inherited->bias;
    }
    return parent->traced ? tracker_start_tracing(tracker, child, event->time) : 0;
}

static int apply_exec(struct tracker *tracker, const struct task_event *event)
{
    const struct live_process *old = tracker_find_known(tracker, event->pid);

    if (!old && !tracker->all_npus && !tracker_is_member(tracker, event->pid))
        return 0;
    pid_t parent = old ? old->parent : 0;
    struct identity before = old ? old->identity : NO_IDENTITY;
    struct viewpoint *last = old ? viewpoint_hold(old->seen.viewpoint) : NULL;
    struct live_process *process =
        tracker_end_process(tracker, event->pid, event->time, true)
            ? NULL
            : tracker_begin_process(tracker, event->pid, parent, event->text, event->time);
    if (!process) {
        viewpoint_release(last);
        return -1;
    }
    process->seen.viewpoint = last;
    process->identity.job_pid = before.job_pid;
    process->identity.container = before.container;
    return tracker->all_npus ? 0 : tracker_start_tracing(tracker, process, event->time);
}

/* By now the pid may run yet another program, whose command line this must not take. */
static void describe_after_exec(const struct tracker *tracker, struct live_process *process)
{
    struct process_status status;

    if (process->described || !procfs_status(process->pid, &status) ||
        strcmp(status.name, process->command))
        return;
    process->parent = status.parent;
    live_process_describe(process, tracker->full_command);
}

static int apply_map(struct tracker *tracker, const struct task_event *event)
{
    enum library_id library = library_by_file_name(text_base_name(event->region.path));
    bool selects = tracker->all_npus && library == LIBRARY_HAL;

    if (selects && !tracker_find_known(tracker, event->pid) &&
        tracker_adopt(tracker, event->pid, event->time))
        return -1;
    /* A process can be moved into the cgroup without an exec. */
    if (library != LIBRARY_OTHER && tracker_adopt_member(tracker, event->pid, event->time))
        return -1;
    struct live_process *process = tracker_find_known(tracker, event->pid);
    if (!process || !tracker_is_program_code(&event->region))
        return 0;
    struct mapping *mapping = live_process_map(process, &event->region);
    if (!mapping)
        return -1;
    if (!process->traced && !selects)
        return 0;
    describe_after_exec(tracker, process);
    return process->traced ? tracker_announce(tracker, process, mapping, event->time)
                           : tracker_start_tracing(tracker, process, event->time);
}

static int apply_thread_exit(struct tracker *tracker, const struct task_event *event)
{
    struct live_process *process = tracker_find_known(tracker, event->pid);

    if (!process)
        return 0;
    map_remove(&process->threads, (uint64_t)event->tid);
    process->last_exit_time = event->time;
    if (event->tid == process->live_thread)
        process->live_thread = 0;
    return 0;
}

int tracker_apply(struct tracker *tracker, const struct task_event *event)
{
    switch (event->kind) {
    case TASK_FORK:
        return apply_fork(tracker, event);
    case TASK_EXEC:
        return apply_exec(tracker, event);
    case TASK_MAP:
        return apply_map(tracker, event);
    case TASK_THREAD_EXIT:
        return apply_thread_exit(tracker, event);
    case TASK_ALIAS:
        return 0;
    case TASK_EVENTS_LOST:
        break;
    }
    return tracker_scan(tracker, event->time);
}

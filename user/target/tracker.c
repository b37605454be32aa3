#include "target/tracker.h"

#include "base/text.h"

#include <unistd.h>

/* An exec by a second thread makes the process look gone for an instant. */
#define SIGHTINGS_TO_BE_GONE 2

void tracker_init(struct tracker *tracker)
{
    tracker->processes = MAP_OF(struct live_process *);
}

void tracker_free(struct tracker *tracker)
{
    struct live_process **process;

    map_for_each (process, &tracker->processes)
        live_process_free(*process);
    map_clear(&tracker->processes);
    modules_free(&tracker->modules);
}

/* With --all-npus, a new program is known before it is traced: it may map the HAL and be gone. */
static struct live_process *find_known(const struct tracker *tracker, pid_t pid)
{
    struct live_process **process = map_find(&tracker->processes, (uint64_t)pid);

    return process ? *process : NULL;
}

struct live_process *tracker_find(const struct tracker *tracker, pid_t pid)
{
    struct live_process *process = find_known(tracker, pid);

    return process && process->traced ? process : NULL;
}

static int end_process(struct tracker *tracker, pid_t pid, uint64_t time, bool by_exec)
{
    struct live_process *process = find_known(tracker, pid);
    int status = 0;

    if (!process)
        return 0;
    if (process->traced) {
        tracker->traced_count--;
        status = tracker->listener.ended(tracker->listener.context, process, time, by_exec);
    }
    map_remove(&tracker->processes, (uint64_t)pid);
    live_process_free(process);
    return status;
}

static struct live_process *begin_process(struct tracker *tracker, pid_t pid, pid_t parent,
                                          const char *command, uint64_t time)
{
    struct live_process *process = live_process_new(pid, parent, command), **slot = NULL;

    if (!process)
        return NULL;
    if (end_process(tracker, pid, time, false) ||
        !(slot = map_ensure(&tracker->processes, (uint64_t)pid))) {
        live_process_free(process);
        return NULL;
    }
    return *slot = process;
}

static int announce(struct tracker *tracker, struct live_process *process, struct mapping *mapping,
                    uint64_t time)
{
    const struct code_region *region = &mapping->region;

    if (!region->inode && strcmp(region->path, "[vdso]"))
        return 0;
    if (!mapping->module) {
        mapping->module = module_of_region(&tracker->modules, process->live_thread, region);
        if (!mapping->module)
            return -1;
        struct elf_file *elf = mapping->module->elf;
        if (!elf || elf_file_load_bias(elf, region->start, region->offset, &mapping->bias))
            mapping->bias = region->start - region->offset;
    }
    mapping->module->used_at = monotonic_ns();
    mapping->module->retiring = false;
    if (!tracker->listener.mapped)
        return 0;
    return tracker->listener.mapped(tracker->listener.context, process, mapping, time);
}

static int announce_all(struct tracker *tracker, struct live_process *process, uint64_t time)
{
    array_for_each (mapping, &process->mappings)
        if (announce(tracker, process, mapping, time))
            return -1;
    return 0;
}

static int start_tracing(struct tracker *tracker, struct live_process *process, uint64_t time)
{
    tracker->traced_count += !process->traced;
    process->traced = true;
    return announce_all(tracker, process, time);
}

/* Return probes lead through [uprobes]. The unwinder must not take it for code. */
static bool is_program_code(const struct code_region *region)
{
    return strncmp(region->path, "[uprobes", strlen("[uprobes")) != 0;
}

static int add_region(void *process, const struct code_region *region)
{
    return !is_program_code(region) || live_process_map(process, region) ? 0 : -1;
}

static int is_hal(void *context, const struct code_region *region)
{
    (void)context;
    return library_by_file_name(text_base_name(region->path)) == LIBRARY_HAL;
}

int tracker_adopt(struct tracker *tracker, pid_t pid, uint64_t time)
{
    struct live_process *process = find_known(tracker, pid);
    struct process_status status = {0};

    if (!process) {
        procfs_status(pid, &status);
        process = begin_process(tracker, pid, status.parent, status.name, time);
        if (!process)
            return -1;
        process->attached_late = true;
    }
    process->live_thread = procfs_live_thread(pid);
    if (!process->described)
        live_process_describe(process, tracker->full_command);
    if (procfs_each_code_region(process->live_thread, add_region, process))
        return -1;
    return start_tracing(tracker, process, time);
}

static bool descends_from_traced(const struct tracker *tracker, pid_t pid)
{
    struct process_status status;

    /* We can be among a target's descendants ourselves. */
    for (; pid > 0 && !tracker_find(tracker, pid); pid = status.parent)
        if (pid == getpid() || !procfs_status(pid, &status))
            return false;
    return pid > 0;
}

/* We and our helpers can be in the cgroup too. */
static bool is_ours(pid_t pid)
{
    struct process_status status;

    return pid == getpid() || (procfs_status(pid, &status) && status.parent == getpid());
}

static bool is_member(const struct tracker *tracker, pid_t pid)
{
    return cgroup_holds(&tracker->cgroup, pid) && !is_ours(pid);
}

int tracker_adopt_member(struct tracker *tracker, pid_t pid, uint64_t time)
{
    return !tracker_find(tracker, pid) && is_member(tracker, pid)
               ? tracker_adopt(tracker, pid, time)
               : 0;
}

static int adopt_members(struct tracker *tracker, uint64_t time)
{
    pid_list pids = {0};
    int status = cgroup_list_members(&tracker->cgroup, &pids);

    for (size_t i = 0; !status && i < pids.count; i++)
        if (!tracker_find(tracker, pids.items[i]) && !is_ours(pids.items[i]))
            status = tracker_adopt(tracker, pids.items[i], time);
    array_free(&pids);
    return status;
}

int tracker_scan(struct tracker *tracker, uint64_t time)
{
    struct live_process **known;
    pid_list pids = {0};

    if (cgroup_is_chosen(&tracker->cgroup) && adopt_members(tracker, time))
        return -1;
    int status = procfs_list_processes(&pids);
    /* Those that are not adopted below have exited. */
    map_for_each (known, &tracker->processes)
        (*known)->live_thread = 0;
    for (size_t i = 0; !status && i < pids.count; i++) {
        pid_t pid = pids.items[i];
        if (tracker->all_npus ? tracker_find(tracker, pid) ||
                                    procfs_each_code_region(procfs_live_thread(pid), is_hal, NULL)
                              : descends_from_traced(tracker, pid))
            status = tracker_adopt(tracker, pid, time);
    }
    array_free(&pids);
    return status;
}

static int apply_fork(struct tracker *tracker, const struct task_event *event)
{
    const struct live_process *parent = find_known(tracker, event->parent);

    if (!parent || event->pid == getpid())
        return end_process(tracker, event->pid, event->time, false);
    struct live_process *child =
        begin_process(tracker, event->pid, parent->pid, parent->command, event->time);
    if (!child)
        return -1;
    child->described = parent->described;
    child->identity = parent->identity;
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
    return parent->traced ? start_tracing(tracker, child, event->time) : 0;
}

static int apply_exec(struct tracker *tracker, const struct task_event *event)
{
    const struct live_process *old = find_known(tracker, event->pid);

    if (!old && !tracker->all_npus && !is_member(tracker, event->pid))
        return 0;
    pid_t parent = old ? old->parent : 0;
    struct identity before = old ? old->identity : NO_IDENTITY;
    if (end_process(tracker, event->pid, event->time, true))
        return -1;
    struct live_process *process =
        begin_process(tracker, event->pid, parent, event->text, event->time);
    if (!process)
        return -1;
    process->identity.job_pid = before.job_pid;
    process->identity.container = before.container;
    return tracker->all_npus ? 0 : start_tracing(tracker, process, event->time);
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
    bool selects = tracker->all_npus && is_hal(NULL, &event->region);

    if (selects && !find_known(tracker, event->pid) &&
        tracker_adopt(tracker, event->pid, event->time))
        return -1;
    /* A process can be moved into the cgroup without an exec. */
    if (library_by_file_name(text_base_name(event->region.path)) != LIBRARY_OTHER &&
        tracker_adopt_member(tracker, event->pid, event->time))
        return -1;
    struct live_process *process = find_known(tracker, event->pid);
    if (!process || !is_program_code(&event->region))
        return 0;
    struct mapping *mapping = live_process_map(process, &event->region);
    if (!mapping)
        return -1;
    if (!process->traced && !selects)
        return 0;
    describe_after_exec(tracker, process);
    return process->traced ? announce(tracker, process, mapping, event->time)
                           : start_tracing(tracker, process, event->time);
}

static int apply_thread_exit(struct tracker *tracker, const struct task_event *event)
{
    struct live_process *process = find_known(tracker, event->pid);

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

int tracker_look_for_exits(struct tracker *tracker)
{
    struct live_process **entry;

    map_for_each (entry, &tracker->processes) {
        struct live_process *process = *entry;
        struct process_status status;

        if (process->live_thread)
            continue;
        if (!procfs_status(process->pid, &status) || (status.zombie && status.threads <= 1)) {
            process->times_seen_gone++;
            continue;
        }
        process->times_seen_gone = 0;
        process->live_thread = procfs_live_thread(process->pid);
        if (process->live_thread && process->traced &&
            announce_all(tracker, process, process->last_exit_time))
            return -1;
    }
    return 0;
}

int tracker_end_exited(struct tracker *tracker)
{
    struct live_process **process;
    pid_list gone = {0};
    int status = 0;

    map_for_each (process, &tracker->processes)
        if (!status && (*process)->times_seen_gone >= SIGHTINGS_TO_BE_GONE)
            status = array_push(&gone, (*process)->pid);
    for (size_t i = 0; !status && i < gone.count; i++)
        status = end_process(tracker, gone.items[i],
                             find_known(tracker, gone.items[i])->last_exit_time, false);
    array_free(&gone);
    return status;
}

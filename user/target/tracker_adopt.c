/* Learns from /proc of processes that are running already. */
#include "base/text.h"
#include "target/tracker_parts.h"

#include <unistd.h>

bool tracker_is_program_code(const struct code_region *region)
{
    return strncmp(region->path, "[uprobes", strlen("[uprobes")) != 0;
}

static int add_region(void *process, const struct code_region *region)
{
    return !tracker_is_program_code(region) || live_process_map(process, region) ? 0 : -1;
}

static int is_hal(void *context, const struct code_region *region)
{
    (void)context;
    return library_by_file_name(text_base_name(region->path)) == LIBRARY_HAL;
}

int tracker_adopt(struct tracker *tracker, pid_t pid, uint64_t time)
{
    struct live_process *process = tracker_find_known(tracker, pid);
    struct process_status status = {0};

    if (!process) {
        procfs_status(pid, &status);
        process = tracker_begin_process(tracker, pid, status.parent, status.name, time);
        if (!process)
            return -1;
        process->attached_late = true;
    }
    process->live_thread = procfs_live_thread(pid);
    if (!process->described)
        live_process_describe(process, tracker->full_command);
    if (procfs_each_code_region(process->live_thread, add_region, process))
        return -1;
    return tracker_start_tracing(tracker, process, time);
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

bool tracker_is_member(const struct tracker *tracker, pid_t pid)
{
    return cgroup_holds(&tracker->cgroup, pid) && !is_ours(pid);
}

int tracker_adopt_member(struct tracker *tracker, pid_t pid, uint64_t time)
{
    return !tracker_find(tracker, pid) && tracker_is_member(tracker, pid)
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

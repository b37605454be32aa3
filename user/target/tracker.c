/* The table of processes: how one begins, is announced to the listener, and ends. */
#include "target/tracker_parts.h"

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

struct live_process *tracker_find_known(const struct tracker *tracker, pid_t pid)
{
    struct live_process **process = map_find(&tracker->processes, (uint64_t)pid);

    return process ? *process : NULL;
}

struct live_process *tracker_find(const struct tracker *tracker, pid_t pid)
{
    struct live_process *process = tracker_find_known(tracker, pid);

    return process && process->traced ? process : NULL;
}

int tracker_end_process(struct tracker *tracker, pid_t pid, uint64_t time, bool by_exec)
{
    struct live_process *process = tracker_find_known(tracker, pid);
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

struct live_process *tracker_begin_process(struct tracker *tracker, pid_t pid, pid_t parent,
                                           const char *command, uint64_t time)
{
    struct live_process *process = live_process_new(pid, parent, command), **slot = NULL;

    if (!process)
        return NULL;
    if (tracker_end_process(tracker, pid, time, false) ||
        !(slot = map_ensure(&tracker->processes, (uint64_t)pid))) {
        live_process_free(process);
        return NULL;
    }
    return *slot = process;
}

int tracker_announce(struct tracker *tracker, struct live_process *process, struct mapping *mapping,
                     uint64_t time)
{
    const struct code_region *region = &mapping->region;

    if (!region->inode && strcmp(region->path, "[vdso]"))
        return 0;
    if (!mapping->module) {
        mapping->module =
            module_of_region(&tracker->modules, process->live_thread, region, &process->seen);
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
        if (tracker_announce(tracker, process, mapping, time))
            return -1;
    return 0;
}

int tracker_start_tracing(struct tracker *tracker, struct live_process *process, uint64_t time)
{
    tracker->traced_count += !process->traced;
    process->traced = true;
    return announce_all(tracker, process, time);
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
        status =
            tracker_end_process(tracker, gone.items[i],
                                tracker_find_known(tracker, gone.items[i])->last_exit_time, false);
    array_free(&gone);
    return status;
}

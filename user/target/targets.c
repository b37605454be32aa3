#include "target/targets.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"

#include <fcntl.h>
#include <unistd.h>

static int check_procfs(void)
{
    char self[16] = "";
    uint64_t pid;

    if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
        parse_integer(self, INT32_MAX, &pid) || (pid_t)pid != getpid())
        return fail("/proc is missing or belongs to another pid namespace; mount one for this "
                    "namespace (mount -t proc proc /proc)");
    return 0;
}

int targets_check(const pid_list *roots)
{
    if (check_procfs())
        return -1;
    array_for_each (pid, roots) {
        struct process_status status;

        if (!procfs_status(*pid, &status) || !procfs_live_thread(*pid))
            return fail("no such process: %d; check the pid with ps or npu-smi info", *pid);
        if (status.pid != *pid)
            return fail("%d is a thread; give its process, -p %d", *pid, status.pid);
        if (*pid == getpid())
            return fail("%d is msleaks-bpf itself; give the job's pid", *pid);
    }
    return 0;
}

int targets_adopt(struct tracker *tracker, const pid_list *roots)
{
    array_for_each (pid, roots)
        if (tracker_adopt(tracker, *pid, 0))
            return -1;
    return tracker_scan(tracker, 0);
}

int targets_check_libraries(const struct tracker *tracker, const pid_list *roots)
{
    array_for_each (module, &tracker->modules)
        if (module_is_traced(*module) && (*module)->fd >= 0)
            return 0;
    array_for_each (root, roots)
        if (!procfs_live_thread(*root))
            return fail("process %d ended during the attach; launch a short job with -- COMMAND",
                        *root);
    /* The attach says why such a file could not be opened. */
    array_for_each (module, &tracker->modules)
        if (module_is_traced(*module))
            return 0;

    pid_t pid = roots->items[0];
    int maps = procfs_open(pid, "maps", O_RDONLY);
    if (maps < 0)
        return fail("cannot read the mappings of process %d: %m; run with sudo", pid);
    close(maps);
    return fail("no Ascend library (libascend_hal.so) or PyTorch is mapped by process %d%s or its "
                "descendants; check the pid, wait until the job has loaded them, or use --all-npus",
                pid, roots->count > 1 ? ", the others given" : "");
}

/* The workers of a job have the same paths, which are searched once. */
static int foresee_for(struct tracker *tracker, const struct live_process *process,
                       struct map *searched)
{
    struct viewpoint *viewpoint = process->seen.in_this_program ? process->seen.viewpoint : NULL;

    if (!viewpoint)
        return 0;
    char *library_path = procfs_variable(process->live_thread, "LD_LIBRARY_PATH");
    char *python_path = procfs_variable(process->live_thread, "PYTHONPATH");
    bool *done =
        map_ensure(searched, hash_text(library_path, hash_text(python_path, viewpoint->hash)));
    int status = done ? 0 : -1;

    if (done && !*done) {
        *done = true;
        status = foresee_libraries(&tracker->modules,
                                   &(struct foresight){viewpoint, library_path, python_path});
    }
    free(library_path);
    free(python_path);
    return status;
}

int targets_foresee(struct tracker *tracker, const struct foresight *given)
{
    struct map searched = MAP_OF(bool);
    struct live_process **process;
    int status = foresee_libraries(&tracker->modules, given);

    /* A launched command is still a copy of us. */
    if (given->program)
        return status;
    map_for_each (process, &tracker->processes)
        status = status ?: foresee_for(tracker, *process, &searched);
    map_clear(&searched);
    return status;
}

#include "record/python_watch.h"

void python_watch_mapping(struct programs *programs, struct live_process *process,
                          const struct mapping *mapping)
{
    const struct interpreter *interpreter = &mapping->module->interpreter;

    /*
     * The kernel reports a program's own mapping before its exec has ended, and the end drops the
     * settings. Its libraries are mapped later.
     */
    if (process->python)
        programs_set_python(programs, process->pid, &process->python_settings);
    if (process->python || !interpreter->layout)
        return;
    uint64_t namespace = procfs_namespace(process->live_thread, "pid");
    process->python = mapping->module;
    process->python_settings = (struct python_process){
        .runtime = mapping->bias + interpreter->runtime,
        .runtime_size = interpreter->runtime_size,
        .code_type = mapping->bias + interpreter->code_type,
        .pid_namespace_inode = namespace == INITIAL_PID_NAMESPACE ? 0 : namespace,
        .layout = *interpreter->layout,
    };
    python_watch_deaths(programs, process, false);
}

void python_watch_deaths(struct programs *programs, struct live_process *process, bool watched)
{
    if (!process->python)
        return;
    process->python_settings.epoch = monotonic_ns();
    process->python_settings.deaths_watched = watched;
    process->python_settings.has_eras = watched && process->live_thread == process->pid;
    programs_set_python(programs, process->pid, &process->python_settings);
}

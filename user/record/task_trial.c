#include "record/task_trial.h"

#include "base/error.h"
#include "perf_backend.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only the child has the trial's word in `mark`, and only it has told the kernel of that place. */
static int run_child(volatile uint64_t *mark, uint64_t word)
{
    /* A fork without SIGCHLD, which a program that uses libmsleaks must not get or reap. */
    pid_t child = (pid_t)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);

    if (child == 0) {
        *mark = word;
        syscall(SYS_set_tid_address, mark);
        prctl(PR_SET_NAME, "msleaks-trial");
        _exit(0);
    }
    if (child < 0)
        return fail("cannot start a process: %m; raise ulimit -u");
    TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
    return 0;
}

int task_trial_run(int program_fd, int map_fd, uint32_t *tid_pointer)
{
    volatile uint64_t mark = 0;
    struct task_trial trial = {(uintptr_t)&mark, monotonic_ns()};
    const uint32_t only = 0;

    int link = bpf_map_update_elem(map_fd, &only, &trial, BPF_ANY)
                   ?: bpf_raw_tracepoint_open("task_rename", program_fd);
    if (link < 0)
        return fail("cannot attach to a tracepoint: %m; the kernel needs CONFIG_BPF_EVENTS");
    int status = run_child(&mark, trial.word);
    close(link);
    if (status)
        return -1;
    if (bpf_map_lookup_elem(map_fd, &only, &trial) || !trial.was_read)
        return fail("this kernel's bpf_probe_read cannot read a process's memory, as on arm64 with "
                    "both PAN and UAO; boot Linux 5.10, or a kernel without CONFIG_ARM64_UAO");
    *tid_pointer = 0;
    for (size_t i = 0; i < COUNT_OF(trial.task) && !*tid_pointer; i++)
        if (trial.task[i] == trial.address)
            *tid_pointer = (uint32_t)(i * sizeof(*trial.task));
    return 0;
}

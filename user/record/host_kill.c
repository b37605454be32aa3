#include "record/host_kill.h"

#include "oom_kill.h"

#include <bpf/bpf.h>

/* A victim that is stuck in a driver can take long to exit. An older one's pid may be reused. */
#define LONGEST_DEATH_NS (600 * NS_PER_SECOND)

bool host_kill_was_for_memory(const struct programs *programs, pid_t pid, uint64_t time)
{
    int fd = programs_doomed_tasks_fd(programs);
    bool by_oom = false;
    uint64_t task, next;

    pid = programs_kernel_id(programs, pid);
    for (int ended = bpf_map_get_next_key(fd, NULL, &next); !ended;) {
        struct doomed_task doomed;

        task = next;
        ended = bpf_map_get_next_key(fd, &task, &next);
        if (bpf_map_lookup_elem(fd, &task, &doomed))
            continue;
        bool is_stale = doomed.time + LONGEST_DEATH_NS < time;
        by_oom |= !is_stale && (pid_t)doomed.pid == pid && doomed.by_oom;
        if (is_stale || (pid_t)doomed.pid == pid)
            bpf_map_delete_elem(fd, &task);
    }
    return by_oom;
}

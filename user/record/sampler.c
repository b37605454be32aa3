#include "record/sampler.h"

#include "base/error.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int add_event(struct sampler *sampler, int cpu, uint64_t counter, uint64_t period,
                     int program_fd)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = counter,
        .sample_period = period,
        .exclude_idle = 1,
    };

    if (array_reserve(&sampler->fds, sampler->fds.count + 1))
        return -1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == ENODEV) /* offline */
        return 0;
    if (fd < 0 || array_push(&sampler->fds, fd) || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd))
        return fail("cannot sample Python stacks: %m; record without --python-trace");
    return 0;
}

int sampler_start(struct sampler *sampler, int program_fd, uint64_t period_ns)
{
    for (int cpu = 0, cpus = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < cpus; cpu++)
        if (add_event(sampler, cpu, PERF_COUNT_SW_CPU_CLOCK, period_ns, program_fd) ||
            add_event(sampler, cpu, PERF_COUNT_SW_CONTEXT_SWITCHES, 1, program_fd))
            return -1;
    return 0;
}

void sampler_stop(struct sampler *sampler)
{
    array_for_each (fd, &sampler->fds)
        close(*fd);
    array_free(&sampler->fds);
}

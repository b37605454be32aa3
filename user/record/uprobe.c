#include "record/uprobe.h"

#include "base/error.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EVENT_SOURCE "/sys/bus/event_source/devices/uprobe"

static int event_type(void)
{
    FILE *file = fopen(EVENT_SOURCE "/type", "re");
    int type = -1;

    if (!file || fscanf(file, "%d", &type) != 1)
        fail("this kernel offers no uprobes (" EVENT_SOURCE " is missing); mount /sys, or boot a "
             "kernel with CONFIG_UPROBE_EVENTS=y");
    if (file)
        fclose(file);
    return type;
}

int uprobe_check_support(void)
{
    return event_type() < 0 ? -1 : 0;
}

int uprobe_open(const struct uprobe_request *request)
{
    int type = event_type();
    char path[32];

    if (type < 0)
        return -1;
    /* By descriptor, so that it is the very file that was examined. */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file_fd);
    struct perf_event_attr attr = {
        .type = (uint32_t)type,
        .size = sizeof(attr),
        .config = request->on_return,
        .uprobe_path = (uintptr_t)path,
        .probe_offset = request->offset,
    };
    int cpu = request->thread == EVERY_PROCESS ? 0 : -1; /* a program runs on every CPU anyway */
    int fd =
        (int)syscall(SYS_perf_event_open, &attr, request->thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 &&
        (request->program_fd < 0 || !ioctl(fd, PERF_EVENT_IOC_SET_BPF, request->program_fd)))
        return fd;

    int cause = errno;
    if (cause == EACCES || cause == EPERM)
        fail("not allowed to place uprobes (%m); run with sudo");
    else
        fail("the kernel refused a uprobe at offset %#lx: %m", request->offset);
    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

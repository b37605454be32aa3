#include "record/uprobe.h"

#include "base/error.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EVENT_SOURCE "/sys/bus/event_source/devices/uprobe"
#define MAX_BATCH 256

/* The part of union bpf_attr that Linux 6.6 added for this. */
struct batch_attributes {
    uint32_t program_fd, target_fd, attach_type, link_flags;
    uint64_t path, offsets, counters, cookies;
    uint32_t count, on_return, pid, padding;
};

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

static int fail_to_place(uint64_t offset)
{
    if (errno == EACCES || errno == EPERM)
        return fail("not allowed to place uprobes (%m); run with sudo");
    return fail("the kernel refused a uprobe at offset %#lx: %m", offset);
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
    fail_to_place(request->offset);
    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

static int error_of_batch_on_folder(int program_fd, pid_t pid)
{
    uint64_t offset = 0;
    struct batch_attributes batch = {
        .program_fd = (uint32_t)program_fd,
        .attach_type = UPROBE_BATCH_ATTACH_TYPE,
        .path = (uintptr_t) "/",
        .offsets = (uintptr_t)&offset,
        .count = 1,
        .pid = (uint32_t)pid,
    };

    return syscall(SYS_bpf, BPF_LINK_CREATE, &batch, sizeof(batch)) < 0 ? errno : 0;
}

/* Only a kernel that has them gets as far as refusing a folder. */
bool uprobe_has_batches(int program_fd)
{
    return error_of_batch_on_folder(program_fd, 0) == EBADF;
}

/* The change that mended the filter also made a negative pid the first thing to be refused. */
bool uprobe_has_process_batches(int program_fd)
{
    return uprobe_has_batches(program_fd) && error_of_batch_on_folder(program_fd, -1) == EINVAL;
}

size_t uprobe_open_batch(const struct uprobe_request *requests, size_t count, int *fd)
{
    uint64_t offsets[MAX_BATCH];
    char path[32];
    struct batch_attributes batch = {
        .program_fd = (uint32_t)requests->program_fd,
        .attach_type = UPROBE_BATCH_ATTACH_TYPE,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .on_return = requests->on_return,
        .pid = requests->thread == EVERY_PROCESS ? 0 : (uint32_t)requests->thread,
    };

    snprintf(path, sizeof(path), "/proc/self/fd/%d", requests->file_fd);
    for (const struct uprobe_request *next = requests;
         batch.count < MIN(count, MAX_BATCH) && next->file_fd == requests->file_fd &&
         next->program_fd == requests->program_fd && next->on_return == requests->on_return;
         next++)
        offsets[batch.count++] = next->offset;
    *fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &batch, sizeof(batch));
    if (*fd >= 0)
        return batch.count;
    int cause = errno;
    fail_to_place(requests->offset);
    errno = cause;
    return 0;
}

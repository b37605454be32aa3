/* The kernel's uprobes. One exists for as long as its descriptor is open, so none outlives us. */
#pragma once

#include "base/util.h"

#include <sys/types.h>

#define EVERY_PROCESS (-1)

struct uprobe_request {
    int file_fd;
    uint64_t offset;
    bool on_return;
    pid_t thread;   /* fires in this thread's process while the thread lives; or EVERY_PROCESS */
    int program_fd; /* -1 only counts */
};

/* Fails if the kernel has no uprobes. */
int uprobe_check_support(void);
int uprobe_open(const struct uprobe_request *request);

/* BPF_TRACE_UPROBE_MULTI, which older headers lack. Kernels that have batches use a program of
 * this type for nothing else; older ones ignore it. */
#define UPROBE_BATCH_ATTACH_TYPE 48

/* Linux 6.6 and later do. The program is one of that type. */
bool uprobe_has_batches(int program_fd);
/* Whether a batch can be bound to a whole process. The first kernels took only its main thread. */
bool uprobe_has_process_batches(int program_fd);
/*
 * Places the first requests, as many as differ only in their offsets, under
 * one descriptor: the kernel takes as long to remove them all as to remove one. Gives how many that
 * was, or 0 if it cannot. Their thread is a main thread, or EVERY_PROCESS.
 */
size_t uprobe_open_batch(const struct uprobe_request *requests, size_t count, int *fd);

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

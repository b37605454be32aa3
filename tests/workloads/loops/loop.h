/* What the C jobs that only loop have in common. */
#pragma once

#include "../../standin/include/acl.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Says that the job is ready, and waits for a line, so that a test can attach first. */
static inline void await_start(void)
{
    printf("{\"pid\": %d}\n", getpid());
    if (fflush(stdout) || getchar() == EOF)
        exit(EXIT_FAILURE);
}

static inline void *allocate(size_t size)
{
    void *block;

    if (aclrtMallocAlign32(&block, size, ACL_MEM_MALLOC_NORMAL_ONLY))
        exit(EXIT_FAILURE);
    return block;
}

static inline void release(void *block)
{
    if (aclrtFree(block))
        exit(EXIT_FAILURE);
}

void forward(size_t size);

/* The public functions as the 910B's driver has them: a call to the inner one, then a log. */
#include "../include/hal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void log_failure(int status, uint64_t value, uint64_t flag)
{
    if (getenv("ASCEND_SLOG_PRINT_TO_STDOUT"))
        printf("[ERROR] DRV: status %d for %#" PRIx64 ", flag %#" PRIx64 "\n", status, value, flag);
}

int halMemAlloc(void **pointer, uint64_t size, uint64_t flag)
{
    int status = halMemAllocInner(pointer, size, flag);

    if (status)
        log_failure(status, size, flag);
    return status;
}

int halMemFree(void *pointer)
{
    int status = halMemFreeInner(pointer);

    if (status)
        log_failure(status, (uintptr_t)pointer, 0);
    return status;
}

int halMemCreate(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                 uint64_t flag)
{
    int status = halMemCreateInner(handle, size, prop, flag);

    if (status)
        log_failure(status, size, flag);
    return status;
}

int halMemRelease(drv_mem_handle_t *handle)
{
    int status = halMemReleaseInner(handle);

    if (status)
        log_failure(status, 0, 0);
    return status;
}

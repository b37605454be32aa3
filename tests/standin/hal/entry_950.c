/* The public functions as the 950's driver has them: one jump each, and no return instruction. */
#include "../include/hal.h"

int halMemAlloc(void **pointer, uint64_t size, uint64_t flag)
{
    return halMemAllocInner(pointer, size, flag);
}

int halMemFree(void *pointer)
{
    return halMemFreeInner(pointer);
}

int halMemCreate(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                 uint64_t flag)
{
    return halMemCreateInner(handle, size, prop, flag);
}

int halMemRelease(drv_mem_handle_t *handle)
{
    return halMemReleaseInner(handle);
}

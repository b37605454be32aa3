/* What the acl functions do. The library that holds them depends on the CANN release. */
#include "impl.h"

#include "../include/rt.h"

#include <stdbool.h>

#define PADDING 32

static bool initialized;
static __thread volatile int last_error;

/* Work after the call keeps each function's frame on the stack, as in the real library. */
static int report(int status)
{
    if (status)
        last_error = status;
    return status;
}

static size_t round_up(size_t size)
{
    return (size + PADDING - 1) / PADDING * PADDING;
}

static uint32_t memory_type(int policy)
{
    if (policy == ACL_MEM_MALLOC_HUGE_FIRST)
        return RT_MEMORY_HUGE_FIRST;
    return policy == ACL_MEM_MALLOC_HUGE_ONLY ? RT_MEMORY_HUGE_ONLY : RT_MEMORY_NORMAL_ONLY;
}

int IMPL(aclInit)(const char *config)
{
    (void)config;
    if (initialized)
        return ACL_ERROR_REPEAT_INITIALIZE;
    initialized = true;
    return ACL_SUCCESS;
}

int IMPL(aclFinalize)(void)
{
    initialized = false;
    return ACL_SUCCESS;
}

int IMPL(aclrtSetDevice)(int32_t device)
{
    return report(rtSetDevice(device));
}

int IMPL(aclrtResetDevice)(int32_t device)
{
    return report(rtDeviceReset(device));
}

int IMPL(aclrtMalloc)(void **pointer, size_t size, int policy)
{
    if (!size)
        return ACL_ERROR_INVALID_PARAM;
    return report(rtMalloc(pointer, round_up(size) + PADDING, memory_type(policy), MODULE_APP));
}

int IMPL(aclrtMallocAlign32)(void **pointer, size_t size, int policy)
{
    if (!size)
        return ACL_ERROR_INVALID_PARAM;
    return report(rtMalloc(pointer, round_up(size), memory_type(policy), MODULE_APP));
}

int IMPL(aclrtFree)(void *pointer)
{
    return report(rtFree(pointer));
}

int IMPL(aclrtMallocHost)(void **pointer, size_t size)
{
    return report(rtMallocHost(pointer, round_up(size), MODULE_APP));
}

int IMPL(aclrtFreeHost)(void *pointer)
{
    return report(rtFreeHost(pointer));
}

int IMPL(aclrtGetMemInfo)(int attribute, size_t *free, size_t *total)
{
    return report(rtMemGetInfoEx(attribute, free, total));
}

#ifndef CANN_8_1
int IMPL(aclrtMallocHostWithCfg)(void **pointer, uint64_t size, const void *config)
{
    return report(rtsMallocHost(pointer, size, config));
}

int IMPL(aclrtHostRegisterV2)(void *pointer, uint64_t size, uint32_t flag)
{
    return report(rtHostRegisterV2(pointer, size, flag));
}

int IMPL(aclrtHostUnregister)(void *pointer)
{
    return report(rtsHostUnregister(pointer));
}

int IMPL(aclrtMemPoolMallocAsync)(void **pointer, size_t size, void *pool, void *stream)
{
    return report(rtMemPoolMallocAsync(pointer, size, pool, stream));
}

int IMPL(aclrtMemPoolFreeAsync)(void *pointer, void *stream)
{
    return report(rtMemPoolFreeAsync(pointer, stream));
}
#endif

int IMPL(aclrtMallocPhysical)(void **handle, size_t size, const aclrtPhysicalMemProp *prop,
                              uint64_t flags)
{
    struct drv_mem_prop driver_prop = {
        .side = prop->location_type, .devid = prop->location_id, .module_id = MODULE_APP};

    return report(rtMallocPhysical(handle, size, &driver_prop, flags));
}

int IMPL(aclrtFreePhysical)(void *handle)
{
    return report(rtFreePhysical(handle));
}

int IMPL(aclrtReserveMemAddress)(void **pointer, size_t size, size_t align, void *hint,
                                 uint64_t flags)
{
    return report(rtReserveMemAddress(pointer, size, align, hint, flags));
}

int IMPL(aclrtReleaseMemAddress)(void *pointer)
{
    return report(rtReleaseMemAddress(pointer));
}

int IMPL(aclrtMapMem)(void *pointer, size_t size, size_t offset, void *handle, uint64_t flags)
{
    return report(rtMapMem(pointer, size, offset, handle, flags));
}

int IMPL(aclrtUnmapMem)(void *pointer)
{
    return report(rtUnmapMem(pointer));
}

/* libruntime.so: the rt entry points. The first call loads the chip's library. */
#include "chip.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const struct chip_operations *operations;
static __thread volatile int last_error;

static void load_chip(void)
{
    void *library = dlopen(CHIP_LIBRARY, RTLD_NOW);

    operations = library ? dlsym(library, CHIP_SYMBOL) : NULL;
    if (!operations) {
        fprintf(stderr, "libruntime.so: %s\n", dlerror());
        abort();
    }
}

static const struct chip_operations *chip(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_chip);
    return operations;
}

/* Work after the call keeps each entry point's frame on the stack, as in the real library. */
static int report(int status)
{
    if (status)
        last_error = status;
    return status;
}

int rtSetDevice(int32_t device)
{
    return report(chip()->open_device(device));
}

int rtDeviceReset(int32_t device)
{
    return report(chip()->close_device(device));
}

int rtMalloc(void **pointer, uint64_t size, uint32_t type, uint16_t module)
{
    return report(chip()->allocate(pointer, size, type, module));
}

int rtFree(void *pointer)
{
    return report(chip()->release(pointer));
}

int rtMemGetInfoEx(int type, size_t *free, size_t *total)
{
    return report(chip()->describe(type, free, total));
}

int rtMallocHost(void **pointer, uint64_t size, uint16_t module)
{
    return report(chip()->allocate_host(pointer, size, HAL_SPACE_HOST, module));
}

int rtFreeHost(void *pointer)
{
    return pointer ? report(chip()->release(pointer)) : RT_INVALID_PARAMETER;
}

#ifndef CANN_8_1
int rtsMallocHost(void **pointer, uint64_t size, const void *config)
{
    (void)config;
    return report(chip()->allocate_host(pointer, size, HAL_SPACE_HOST_UVA, MODULE_APP));
}

int rtHostRegisterV2(void *pointer, uint64_t size, uint32_t flag)
{
    return report(chip()->register_host(pointer, size, flag));
}

int rtsHostUnregister(void *pointer)
{
    return report(chip()->unregister_host(pointer));
}

int rtMemPoolMallocAsync(void **pointer, uint64_t size, void *pool, void *stream)
{
    return report(pool && stream ? chip()->pool_allocate(pointer, size) : RT_INVALID_PARAMETER);
}

int rtMemPoolFreeAsync(void *pointer, void *stream)
{
    return report(stream ? chip()->pool_release(pointer) : RT_INVALID_PARAMETER);
}
#endif

int rtMallocPhysical(void **handle, size_t size, const struct drv_mem_prop *prop, uint64_t flags)
{
    return report(chip()->create_physical(handle, size, *prop, flags));
}

int rtFreePhysical(void *handle)
{
    return report(chip()->release_physical(handle));
}

int rtReserveMemAddress(void **pointer, size_t size, size_t align, void *hint, uint64_t flags)
{
    return report(chip()->reserve(pointer, size, align, hint, flags));
}

int rtReleaseMemAddress(void *pointer)
{
    return report(chip()->unreserve(pointer));
}

int rtMapMem(void *pointer, size_t size, size_t offset, void *handle, uint64_t flags)
{
    return report(chip()->map(pointer, size, offset, handle, flags));
}

int rtUnmapMem(void *pointer)
{
    return report(chip()->unmap(pointer));
}

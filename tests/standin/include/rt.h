/* The part of libruntime.so's interface that the stand-in has. */
#pragma once

#include "hal.h"

enum rt_status {
    RT_OK = 0,
    RT_INVALID_PARAMETER = 107000,
    RT_INVALID_DEVICE = 107001,
    RT_OUT_OF_MEMORY = 207001,
    RT_DRIVER_ERROR = 507899,
};

enum rt_memory_type {
    RT_MEMORY_HUGE_FIRST = 0x400,
    RT_MEMORY_HUGE_ONLY = 0x800,
    RT_MEMORY_NORMAL_ONLY = 0x1000,
};

#define RT_REGISTER_MAPPED 0x2U
#define RT_REGISTER_PINNED 0x10000000U

typedef struct {
    void *args, *host_inputs;
    uint32_t size, tiling_address_offset, tiling_data_offset;
} rtArgsEx_t;

#pragma GCC visibility push(default)

int rtSetDevice(int32_t device);
int rtDeviceReset(int32_t device);

int rtMalloc(void **pointer, uint64_t size, uint32_t type, uint16_t module);
int rtFree(void *pointer);
/* Type 0 is DDR, and 1 is HBM. */
int rtMemGetInfoEx(int type, size_t *free, size_t *total);
int rtMallocHost(void **pointer, uint64_t size, uint16_t module);
int rtFreeHost(void *pointer);

/* These are not in 8.1. The first pins memory in the host UVA space. */
int rtsMallocHost(void **pointer, uint64_t size, const void *config);
/* It reaches the HAL only with RT_REGISTER_MAPPED. */
int rtHostRegisterV2(void *pointer, uint64_t size, uint32_t flag);
int rtsHostUnregister(void *pointer);
int rtMemPoolMallocAsync(void **pointer, uint64_t size, void *pool, void *stream);
int rtMemPoolFreeAsync(void *pointer, void *stream);

int rtMallocPhysical(void **handle, size_t size, const struct drv_mem_prop *prop, uint64_t flags);
int rtFreePhysical(void *handle);
int rtReserveMemAddress(void **pointer, size_t size, size_t align, void *hint, uint64_t flags);
int rtReleaseMemAddress(void *pointer);
int rtMapMem(void *pointer, size_t size, size_t offset, void *handle, uint64_t flags);
int rtUnmapMem(void *pointer);

int rtKernelLaunch(const void *stub, uint32_t blocks, void *args, uint32_t args_size, void *l2,
                   void *stream);
int rtKernelLaunchWithFlag(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                           void *stream, uint32_t flags);
int rtKernelLaunchWithFlagV2(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                             void *stream, uint32_t flags, const void *config);
int rtKernelLaunchWithHandle(void *binary, uint64_t tiling_key, uint32_t blocks, rtArgsEx_t *args,
                             void *l2, void *stream, const void *info);
int rtKernelLaunchWithHandleV2(void *binary, uint64_t tiling_key, uint32_t blocks, rtArgsEx_t *args,
                               void *l2, void *stream, const void *config);
int rtKernelLaunchFwk(const char *name, void *args, uint32_t args_size, uint32_t flags,
                      void *stream);
int rtKernelLaunchEx(void *args, uint32_t args_size, uint32_t flags, void *stream);

#pragma GCC visibility pop

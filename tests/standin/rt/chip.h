/* How libruntime.so reaches the chip's library, whose functions have no names once stripped. */
#pragma once

#include "../include/rt.h"

#define CHIP_LIBRARY "libruntime_v100.so"
#define CHIP_SYMBOL "rtChipOperations"

struct chip_operations {
    int (*open_device)(int32_t user_id);
    int (*close_device)(int32_t user_id);
    int (*allocate)(void **pointer, uint64_t size, uint32_t type, uint16_t module);
    int (*allocate_host)(void **pointer, uint64_t size, enum hal_space space, uint16_t module);
    int (*release)(void *pointer);
    int (*describe)(int type, size_t *free, size_t *total);
    int (*register_host)(void *pointer, uint64_t size, uint32_t flag);
    int (*unregister_host)(void *pointer);
    int (*pool_allocate)(void **pointer, uint64_t size);
    int (*pool_release)(void *pointer);
    int (*create_physical)(void **handle, size_t size, struct drv_mem_prop prop, uint64_t flags);
    int (*release_physical)(void *handle);
    int (*reserve)(void **pointer, size_t size, size_t align, void *hint, uint64_t flags);
    int (*unreserve)(void *pointer);
    int (*map)(void *pointer, size_t size, size_t offset, void *handle, uint64_t flags);
    int (*unmap)(void *pointer);
};

/* Shared by the chip library's own files. */
int chip_allocate(void **pointer, uint64_t size, uint32_t type, uint16_t module);
int chip_pool_allocate(void **pointer, uint64_t size);
int chip_pool_release(void *pointer);

/* Physical memory behind handles, and address ranges to map it at. The books leave both out. */
#include "internal.h"

#include <stdlib.h>

#define GRANULE (2ULL << 20)
#define RESERVED_BASE 0x180000000000ULL

struct drv_mem_handle {
    uint64_t size;
    struct block *memory; /* NULL if it was imported: the exporter owns the memory */
};

static uintptr_t next_reserved = RESERVED_BASE;

static drv_mem_handle_t *new_handle(uint64_t size, struct block *memory)
{
    drv_mem_handle_t *handle = malloc(sizeof(*handle));

    if (!handle)
        abort();
    *handle = (drv_mem_handle_t){.size = size, .memory = memory};
    return handle;
}

static bool is_reserved(const void *pointer)
{
    hal_lock();
    bool reserved = (uintptr_t)pointer >= RESERVED_BASE && (uintptr_t)pointer < next_reserved;
    hal_unlock();
    return reserved;
}

int halMemCreate(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                 uint64_t flag)
{
    if (!size || size % GRANULE || flag)
        return HAL_INVALID_VALUE;
    bool on_device = prop->side == 1;
    if (on_device && prop->devid >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;

    hal_lock();
    struct block *memory = heap_take(on_device ? prop->devid : HOST, size);
    hal_unlock();
    if (!memory)
        return HAL_OUT_OF_MEMORY;
    *handle = new_handle(size, memory);
    return HAL_OK;
}

int halMemRelease(drv_mem_handle_t *handle)
{
    hal_lock();
    if (handle->memory)
        heap_give_back(handle->memory);
    hal_unlock();
    free(handle);
    return HAL_OK;
}

int halMemAddressReserve(void **pointer, size_t size, size_t align, void *hint, uint64_t flag)
{
    if (!size || size % GRANULE || align || hint || flag)
        return HAL_INVALID_VALUE;
    hal_lock();
    *pointer = (void *)next_reserved;
    next_reserved += size;
    hal_unlock();
    return HAL_OK;
}

int halMemAddressFree(void *pointer)
{
    return is_reserved(pointer) ? HAL_OK : HAL_INVALID_VALUE;
}

int halMemMap(void *pointer, size_t size, size_t offset, drv_mem_handle_t *handle, uint64_t flag)
{
    bool valid = is_reserved(pointer) && size == handle->size && !offset && !flag;

    return valid ? HAL_OK : HAL_INVALID_VALUE;
}

int halMemUnmap(void *pointer)
{
    return is_reserved(pointer) ? HAL_OK : HAL_INVALID_VALUE;
}

/* The size is all that an importer needs, so it serves as the token. */
int halMemExportToShareableHandle(drv_mem_handle_t *handle, int type, uint64_t flags,
                                  uint64_t *shareable)
{
    if (type || flags)
        return HAL_UNSUPPORTED;
    *shareable = handle->size;
    return HAL_OK;
}

int halMemImportFromShareableHandle(uint64_t shareable, uint32_t device, drv_mem_handle_t **handle)
{
    if (device >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;
    *handle = new_handle(shareable, NULL);
    return HAL_OK;
}

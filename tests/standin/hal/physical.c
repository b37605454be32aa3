/* Physical memory behind handles, and address ranges to map it at. */
#include "internal.h"

#include <stdlib.h>

#define GRANULE (2ULL << 20)
#define RESERVED_BASE 0x180000000000ULL

struct drv_mem_handle {
    uint64_t size;
    unsigned holders;
    struct block *memory; /* NULL if it was imported: the exporter owns the memory */
};

struct mapping {
    uintptr_t address;
    drv_mem_handle_t *handle;
    struct mapping *next;
};

static uintptr_t next_reserved = RESERVED_BASE;
static struct mapping *mappings;

static drv_mem_handle_t *new_handle(uint64_t size, struct block *memory)
{
    drv_mem_handle_t *handle = malloc(sizeof(*handle));

    if (!handle)
        abort();
    *handle = (drv_mem_handle_t){.size = size, .holders = 1, .memory = memory};
    return handle;
}

static bool is_reserved(const void *pointer)
{
    hal_lock();
    bool reserved = (uintptr_t)pointer >= RESERVED_BASE && (uintptr_t)pointer < next_reserved;
    hal_unlock();
    return reserved;
}

/* The link that points to the mapping at `pointer`, or else ends the list. */
static struct mapping **link_to(const void *pointer)
{
    struct mapping **link = &mappings;

    while (*link && (*link)->address != (uintptr_t)pointer)
        link = &(*link)->next;
    return link;
}

int halMemCreateInner(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                      uint64_t flag)
{
    unsigned device = prop->side == HAL_SIDE_DEVICE ? prop->devid : HOST;

    *handle = RUBBISH;
    if (prop->side == HAL_SIDE_DEVICE && device >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;
    bool valid = size && !(size % GRANULE) && !flag;

    hal_lock();
    struct block *memory = valid ? heap_take(device, size) : NULL;
    if (memory)
        books_count_allocation(memory);
    else
        books_count_failed_allocation(device);
    hal_unlock();
    if (!memory)
        return valid ? HAL_OUT_OF_MEMORY : HAL_INVALID_VALUE;
    *handle = new_handle(size, memory);
    return HAL_OK;
}

int halMemReleaseInner(drv_mem_handle_t *handle)
{
    bool refused = hal_must_fail_free();

    hal_lock();
    bool was_last = !refused && !--handle->holders;
    if (handle->memory && refused)
        books_count_failed_free(handle->memory);
    if (handle->memory && was_last) {
        books_count_free(handle->memory);
        heap_give_back(handle->memory);
    }
    hal_unlock();
    if (was_last)
        free(handle);
    return refused ? HAL_BUSY : HAL_OK;
}

drv_mem_handle_t *physical_retain(const void *pointer)
{
    const struct mapping *mapping = *link_to(pointer);

    if (mapping)
        mapping->handle->holders++;
    return mapping ? mapping->handle : NULL;
}

int halMemAddressReserve(void **pointer, size_t size, size_t align, void *hint, uint64_t flag)
{
    *pointer = RUBBISH;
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
    if (hal_must_fail_free())
        return HAL_BUSY;
    return is_reserved(pointer) ? HAL_OK : HAL_INVALID_VALUE;
}

int halMemMap(void *pointer, size_t size, size_t offset, drv_mem_handle_t *handle, uint64_t flag)
{
    if (!is_reserved(pointer) || size != handle->size || offset || flag)
        return HAL_INVALID_VALUE;

    hal_lock();
    struct mapping **link = link_to(pointer);
    bool is_vacant = !*link;
    if (is_vacant) {
        *link = malloc(sizeof(**link));
        if (!*link)
            abort();
        **link = (struct mapping){.address = (uintptr_t)pointer, .handle = handle};
    }
    hal_unlock();
    return is_vacant ? HAL_OK : HAL_BUSY;
}

int halMemUnmap(void *pointer)
{
    if (hal_must_fail_free())
        return HAL_BUSY;

    hal_lock();
    struct mapping **link = link_to(pointer), *mapping = *link;
    int status = mapping ? HAL_OK : HAL_INVALID_VALUE;
    if (mapping)
        *link = mapping->next;
    hal_unlock();
    free(mapping);
    hal_admit_visitor();
    return status;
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
    *handle = RUBBISH;
    if (device >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;
    *handle = new_handle(shareable, NULL);
    return HAL_OK;
}

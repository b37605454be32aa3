/* What older drivers lack. A new version of a function calls the old one, or jumps to it. */
#include "internal.h"

int halMemRetainAllocationHandle(drv_mem_handle_t **handle, void *pointer)
{
    hal_lock();
    drv_mem_handle_t *found = physical_retain(pointer);
    hal_unlock();
    *handle = found ? found : RUBBISH;
    return found ? HAL_OK : HAL_INVALID_VALUE;
}

int halMemImportFromShareableHandleV2(int type, const struct MemShareHandle *shareable,
                                      uint32_t device, drv_mem_handle_t **handle)
{
    if (type || halMemImportFromShareableHandle(shareable->token, device, handle))
        return HAL_INVALID_VALUE;
    return HAL_OK;
}

int halShmemOpenHandleV2(uint32_t device, const char *name, uint64_t *address, uint64_t flag)
{
    return flag || halShmemOpenHandleByDevId(device, name, address) ? HAL_INVALID_VALUE : HAL_OK;
}

int halHostUnregisterEx(void *pointer, uint32_t device, uint32_t flag)
{
    (void)flag;
    return halHostUnregister(pointer, device);
}

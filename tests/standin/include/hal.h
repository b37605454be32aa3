/* The driver's memory interface, as libascend_hal.so exports it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum hal_status {
    HAL_OK = 0,
    HAL_INVALID_DEVICE = 2,
    HAL_INVALID_VALUE = 3,
    HAL_OUT_OF_MEMORY = 6,
    HAL_BUSY = 15,
    HAL_UNSUPPORTED = 0xfffe,
};

enum hal_space {
    HAL_SPACE_DEVICE = 1,
    HAL_SPACE_HOST = 2,
    HAL_SPACE_HOST_UVA = 6,
};

enum hal_module {
    MODULE_HCCL = 3,
    MODULE_RUNTIME = 7,
    MODULE_APP = 33,
};

#define HAL_DEVICES 8

/* The fields of halMemAlloc's flag. The low ten bits are the driver's id of the device. */
#define HAL_FLAG_DEVICE_MASK 0x3ffU
#define HAL_FLAG_SPACE_SHIFT 10
#define HAL_FLAG_SPACE(space) ((uint64_t)(space) << HAL_FLAG_SPACE_SHIFT)
#define HAL_FLAG_HBM (1ULL << 14)
#define HAL_FLAG_HUGE_PAGE (1ULL << 17)
#define HAL_FLAG_ALIGN_512 (9ULL << 20)
#define HAL_FLAG_GIANT_PAGE (1ULL << 31)
#define HAL_FLAG_MODULE(module) ((uint64_t)(module) << 56)

#define HAL_DEVICE_FLAG(device, module)                                                            \
    ((uint64_t)(device) | HAL_FLAG_SPACE(HAL_SPACE_DEVICE) | HAL_FLAG_HBM | HAL_FLAG_ALIGN_512 |   \
     HAL_FLAG_MODULE(module))
#define HAL_HOST_FLAG(space, module)                                                               \
    (HAL_FLAG_SPACE(space) | HAL_FLAG_ALIGN_512 | HAL_FLAG_MODULE(module))

enum hal_side {
    HAL_SIDE_HOST,
    HAL_SIDE_DEVICE,
    HAL_SIDE_HOST_NUMA, /* and `devid` is a node */
};

enum hal_registration {
    HAL_REGISTER_DEVICE_MEMORY = 2,
    HAL_REGISTER_HOST_MEMORY = 3,
};

struct MemShareHandle {
    uint64_t token;
};

struct drv_mem_prop {
    uint32_t side, devid, module_id, pg_type, mem_type;
    uint64_t reserve;
};

#define HAL_INFO_DDR 1
#define HAL_INFO_HBM 2

struct MemInfo {
    uint64_t total, free, huge_total, huge_free;
};

typedef struct drv_mem_handle drv_mem_handle_t;

int halMemAlloc(void **pointer, uint64_t size, uint64_t flag);
int halMemFree(void *pointer);
int halMemAllocInner(void **pointer, uint64_t size, uint64_t flag);
int halMemFreeInner(void *pointer);
int halMemGetInfo(uint32_t device, uint32_t type, struct MemInfo *info);

int halMemCreate(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                 uint64_t flag);
int halMemRelease(drv_mem_handle_t *handle);
int halMemCreateInner(drv_mem_handle_t **handle, size_t size, const struct drv_mem_prop *prop,
                      uint64_t flag);
int halMemReleaseInner(drv_mem_handle_t *handle);
int halMemAddressReserve(void **pointer, size_t size, size_t align, void *hint, uint64_t flag);
int halMemAddressFree(void *pointer);
int halMemMap(void *pointer, size_t size, size_t offset, drv_mem_handle_t *handle, uint64_t flag);
int halMemUnmap(void *pointer);
int halMemExportToShareableHandle(drv_mem_handle_t *handle, int type, uint64_t flags,
                                  uint64_t *shareable);
int halMemImportFromShareableHandle(uint64_t shareable, uint32_t device, drv_mem_handle_t **handle);

int halHostRegister(void *pointer, uint64_t size, uint32_t flag, uint32_t device, void **mapped);
int halHostUnregister(void *pointer, uint32_t device);
int halShmemOpenHandle(const char *name, uint64_t *address);
int halShmemOpenHandleByDevId(uint32_t device, const char *name, uint64_t *address);
int halShmemCloseHandle(uint64_t address);

/* Not in the "protected" variant, which stands for an older driver. */
int halMemRetainAllocationHandle(drv_mem_handle_t **handle, void *pointer);
int halMemImportFromShareableHandleV2(int type, const struct MemShareHandle *shareable,
                                      uint32_t device, drv_mem_handle_t **handle);
int halShmemOpenHandleV2(uint32_t device, const char *name, uint64_t *address, uint64_t flag);
int halHostUnregisterEx(void *pointer, uint32_t device, uint32_t flag);

/* libruntime_v100.so: the runtime's implementation, and the only layer that calls the HAL. */
#include "chip.h"

#include <stdlib.h>

#define HUGE_PAGE_THRESHOLD (1U << 20)
#define QUEUES 4
#define QUEUE_BYTES (512U << 10)

/* What the runtime allocates for itself when a device is opened. */
static void *queues[HAL_DEVICES][QUEUES];
static __thread int current_device;
/* The one range that can be pinned without the driver hearing of it. */
static void *pinned_only;

static int translate(int hal_status)
{
    if (hal_status == HAL_OK)
        return RT_OK;
    return hal_status == HAL_OUT_OF_MEMORY ? RT_OUT_OF_MEMORY : RT_DRIVER_ERROR;
}

/* The driver's id for a user's, or -1. The list is read late, so a job can set it after start. */
static int driver_id(int32_t user_id)
{
    const char *list = getenv("ASCEND_RT_VISIBLE_DEVICES");

    if (!list)
        return user_id >= 0 && user_id < HAL_DEVICES ? user_id : -1;
    for (long previous = -1;; user_id--) {
        char *end;
        long id = strtol(list, &end, 10);
        if (end == list || id <= previous || id >= HAL_DEVICES)
            return -1;
        if (user_id == 0)
            return (int)id;
        previous = id;
        list = end + (*end == ',');
    }
}

__attribute__((noinline)) static int allocate_pages(void **pointer, uint64_t size, uint64_t flag)
{
    return translate(halMemAlloc(pointer, size, flag));
}

static int try_pages(void **pointer, uint64_t size, uint32_t type, uint16_t module)
{
    uint64_t flag = HAL_DEVICE_FLAG(current_device, module);

    if (type == RT_MEMORY_HUGE_ONLY)
        return allocate_pages(pointer, size, flag | HAL_FLAG_HUGE_PAGE);
    if (type == RT_MEMORY_HUGE_FIRST && size > HUGE_PAGE_THRESHOLD &&
        allocate_pages(pointer, size, flag | HAL_FLAG_HUGE_PAGE) == RT_OK)
        return RT_OK;
    return allocate_pages(pointer, size, flag);
}

int chip_allocate(void **pointer, uint64_t size, uint32_t type, uint16_t module)
{
    int status = try_pages(pointer, size, type, module);

#ifdef CANN_9_2
    /* This release trims its pools and tries again. */
    if (status == RT_OUT_OF_MEMORY)
        status = try_pages(pointer, size, type, module);
#endif
    return status;
}

static int allocate_host(void **pointer, uint64_t size, enum hal_space space, uint16_t module)
{
    return allocate_pages(pointer, size, HAL_HOST_FLAG(space, module));
}

static int release(void *pointer)
{
    return translate(halMemFree(pointer));
}

static int describe(int type, size_t *free, size_t *total)
{
    struct MemInfo info = {0};
    int status = halMemGetInfo((uint32_t)current_device, type ? HAL_INFO_HBM : HAL_INFO_DDR, &info);

    *free = info.free + info.huge_free;
    *total = info.total + info.huge_total;
    return translate(status);
}

static int register_host(void *pointer, uint64_t size, uint32_t flag)
{
    void *mapped;

    if (flag & RT_REGISTER_MAPPED)
        return translate(halHostRegister(pointer, size, HAL_REGISTER_HOST_MEMORY,
                                         (uint32_t)current_device, &mapped));
    if (pinned_only)
        return RT_INVALID_PARAMETER;
    pinned_only = pointer;
    return RT_OK;
}

static int unregister_host(void *pointer)
{
    if (pointer != pinned_only)
        return translate(halHostUnregister(pointer, (uint32_t)current_device));
    pinned_only = NULL;
    return RT_OK;
}

static int open_device(int32_t user_id)
{
    int device = driver_id(user_id), status = RT_OK;

    if (device < 0)
        return RT_INVALID_DEVICE;
    current_device = device;
#pragma GCC unroll 1 /* one call site, and so one stack */
    for (int i = 0; i < QUEUES && !status; i++) {
        void *queue = queues[device][i];
        if (!queue)
            status = chip_allocate(&queue, QUEUE_BYTES, RT_MEMORY_NORMAL_ONLY, MODULE_RUNTIME);
        queues[device][i] = status ? NULL : queue;
    }
    return status;
}

static int close_device(int32_t user_id)
{
    int device = driver_id(user_id);

    if (device < 0)
        return RT_INVALID_DEVICE;
    for (int i = 0; i < QUEUES; i++) {
        if (queues[device][i])
            release(queues[device][i]);
        queues[device][i] = NULL;
    }
    return RT_OK;
}

static int create_physical(void **handle, size_t size, struct drv_mem_prop prop, uint64_t flags)
{
    if (prop.side == HAL_SIDE_DEVICE)
        prop.devid = (uint32_t)driver_id((int32_t)prop.devid);
    return translate(halMemCreate((drv_mem_handle_t **)handle, size, &prop, flags));
}

static int release_physical(void *handle)
{
    return translate(halMemRelease(handle));
}

static int reserve(void **pointer, size_t size, size_t align, void *hint, uint64_t flags)
{
    return translate(halMemAddressReserve(pointer, size, align, hint, flags));
}

static int unreserve(void *pointer)
{
    return translate(halMemAddressFree(pointer));
}

static int map(void *pointer, size_t size, size_t offset, void *handle, uint64_t flags)
{
    return translate(halMemMap(pointer, size, offset, handle, flags));
}

static int unmap(void *pointer)
{
    return translate(halMemUnmap(pointer));
}

__attribute__((visibility("default"))) const struct chip_operations rtChipOperations = {
    .open_device = open_device,
    .close_device = close_device,
    .allocate = chip_allocate,
    .allocate_host = allocate_host,
    .release = release,
    .describe = describe,
    .register_host = register_host,
    .unregister_host = unregister_host,
    .pool_allocate = chip_pool_allocate,
    .pool_release = chip_pool_release,
    .create_physical = create_physical,
    .release_physical = release_physical,
    .reserve = reserve,
    .unreserve = unreserve,
    .map = map,
    .unmap = unmap,
};

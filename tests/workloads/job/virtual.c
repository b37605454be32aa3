/* Commands about physical memory behind reserved addresses, and memory that is shared or pinned. */
#include "job.h"

#include <stdlib.h>

/* Older releases lack these. */
#pragma weak halMemRetainAllocationHandle
#pragma weak halMemImportFromShareableHandleV2
#pragma weak halShmemOpenHandleV2
#pragma weak halHostUnregisterEx
#pragma weak aclrtHostRegisterV2
#pragma weak aclrtHostUnregister

#define SLOT_BYTES (2UL << 20)
#define SLOTS 4

static const aclrtPhysicalMemProp on_first_device = {.location_type = HAL_SIDE_DEVICE};

/* A model's weights, whose addresses outlast their memory. */
static char *weights;
static void *handles[SLOTS], *backup;

/* As vLLM's wake_up does. The result is the line that creates the handles. */
OWN_FRAME static long wake_up(UNUSED const struct arguments *arguments)
{
    long line = 0;

    if (!weights)
        CHECK(aclrtReserveMemAddress((void **)&weights, SLOTS * SLOT_BYTES, 0, NULL, 0));
#pragma GCC unroll 1 /* one call site, and so one stack */
    for (size_t i = 0; i < SLOTS; i++) {
        CHECK(aclrtMallocPhysical(&handles[i], SLOT_BYTES, &on_first_device, 0));
        line = __LINE__ - 1;
        CHECK(aclrtMapMem(weights + i * SLOT_BYTES, SLOT_BYTES, 0, handles[i], 0));
    }
    if (backup)
        CHECK(aclrtFreeHost(backup));
    backup = NULL;
    return line;
}

/* sleep FORGOTTEN: that many handles are unmapped and not released. The result is their bytes. */
OWN_FRAME static long go_to_sleep(const struct arguments *forgotten)
{
    CHECK(aclrtMallocHost(&backup, SLOTS * SLOT_BYTES));
    for (size_t i = 0; i < SLOTS; i++) {
        CHECK(aclrtUnmapMem(weights + i * SLOT_BYTES));
        if (i >= forgotten->first)
            CHECK(aclrtFreePhysical(handles[i]));
    }
    return (long)(forgotten->first * SLOT_BYTES);
}

static void map_first_slot(void)
{
    CHECK(aclrtMapMem(weights, SLOT_BYTES, 0, handles[0], 0));
}

/* The second map is over before the unmap has returned, as another thread's can be. */
static long remap(UNUSED const struct arguments *arguments)
{
    CHECK(aclrtUnmapMem(weights));
    map_first_slot();
    standin_visit_next_call(map_first_slot);
    CHECK(aclrtUnmapMem(weights));
    return 0;
}

static long retain_and_release(UNUSED const struct arguments *arguments)
{
    drv_mem_handle_t *retained;

    CHECK(halMemRetainAllocationHandle(&retained, weights));
    CHECK(halMemRelease(retained));
    return 0;
}

/* Nothing changes. */
static long fail_every_virtual_call(UNUSED const struct arguments *arguments)
{
    drv_mem_handle_t *handle;
    uint64_t address;
    void *pointer;

    CHECK(!aclrtReserveMemAddress(&pointer, 1, 0, NULL, 0));
    CHECK(!aclrtMallocPhysical(&pointer, 1, &on_first_device, 0));
    CHECK(!aclrtMapMem(weights, SLOT_BYTES, 0, handles[1], 0));
    CHECK(!halMemImportFromShareableHandle(SLOT_BYTES, HAL_DEVICES, &handle));
    CHECK(!halShmemOpenHandle("", &address));
    CHECK(!halHostRegister(&address, 0, HAL_REGISTER_HOST_MEMORY, 0, &pointer));
    standin_fail_next_free();
    CHECK(!aclrtUnmapMem(weights));
    standin_fail_next_free();
    CHECK(!aclrtFreePhysical(handles[0]));
    standin_fail_next_free();
    CHECK(!aclrtReleaseMemAddress(weights));
    return 0;
}

/* hold-physical SIDE SIZE: on a host side, the id is a NUMA node's and no device's. */
OWN_FRAME static long hold_physical(const struct arguments *arguments)
{
    struct drv_mem_prop prop = {
        .side = (uint32_t)arguments->first, .devid = 5, .module_id = MODULE_HCCL, .pg_type = 1};
    drv_mem_handle_t *handle;

    CHECK(halMemCreate(&handle, arguments->second, &prop, 0));
    return 0;
}

/* Imports in both ways, and releases the first. The result is how many are left. */
OWN_FRAME static long import_handles(const struct arguments *size)
{
    drv_mem_handle_t *first, *second;

    CHECK(halMemImportFromShareableHandle(size->first, 0, &first));
    CHECK(halMemImportFromShareableHandleV2(0, &(struct MemShareHandle){size->first}, 0, &second));
    CHECK(halMemRelease(first));
    return 1;
}

/* Opens in all three ways, twice, and closes the first three. The result is how many are left. */
OWN_FRAME static long open_ipc(UNUSED const struct arguments *arguments)
{
    uint64_t addresses[3];

    for (int round = 0; round < 2; round++) {
        CHECK(halShmemOpenHandle("a", &addresses[0]));
        CHECK(halShmemOpenHandleByDevId(0, "b", &addresses[1]));
        CHECK(halShmemOpenHandleV2(0, "c", &addresses[2], 0));
        for (int i = 0; i < 3 && !round; i++)
            CHECK(halShmemCloseHandle(addresses[i]));
    }
    return 3;
}

static void *registered;

/* register FLAG SIZE */
OWN_FRAME static long register_with_acl(const struct arguments *arguments)
{
    registered = malloc(arguments->second);
    CHECK(aclrtHostRegisterV2(registered, arguments->second, (uint32_t)arguments->first));
    return 0;
}

static long unregister_with_acl(UNUSED const struct arguments *arguments)
{
    CHECK(aclrtHostUnregister(registered));
    return 0;
}

static long fail_to_unregister(UNUSED const struct arguments *arguments)
{
    standin_fail_next_free();
    CHECK(!aclrtHostUnregister(registered));
    return 0;
}

/* One range for two devices, which both let go of it. */
OWN_FRAME static long register_twice(const struct arguments *size)
{
    void *memory = malloc(size->first), *mapped;

    for (uint32_t device = 0; device < 2; device++)
        CHECK(halHostRegister(memory, size->first, HAL_REGISTER_HOST_MEMORY, device, &mapped));
    CHECK(halHostUnregisterEx(memory, 0, 0));
    CHECK(halHostUnregister(memory, 1));
    free(memory);
    return 0;
}

/* A pinned block and a device's are registered, unregistered and freed. */
static long register_blocks(const struct arguments *size)
{
    void *pinned, *on_device, *mapped;

    CHECK(aclrtMallocHost(&pinned, size->first));
    CHECK(aclrtMallocAlign32(&on_device, size->first, ACL_MEM_MALLOC_NORMAL_ONLY));
    CHECK(aclrtHostRegisterV2(pinned, size->first, RT_REGISTER_PINNED | RT_REGISTER_MAPPED));
    CHECK(halHostRegister(on_device, size->first, HAL_REGISTER_DEVICE_MEMORY, 0, &mapped));
    CHECK(aclrtHostUnregister(pinned));
    CHECK(halHostUnregister(on_device, 0));
    CHECK(aclrtFreeHost(pinned));
    CHECK(aclrtFree(on_device));
    return 0;
}

const struct command virtual_commands[] = {
    {"wake", wake_up},
    {"sleep", go_to_sleep},
    {"remap", remap},
    {"retain", retain_and_release},
    {"fail-every-virtual-call", fail_every_virtual_call},
    {"hold-physical", hold_physical},
    {"import-handles", import_handles},
    {"open-ipc", open_ipc},
    {"register", register_with_acl},
    {"unregister", unregister_with_acl},
    {"fail-to-unregister", fail_to_unregister},
    {"register-twice", register_twice},
    {"register-blocks", register_blocks},
    {0},
};

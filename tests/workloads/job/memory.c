/* Commands that allocate and free in each way that the libraries offer, and that fail to. */
#include "job.h"

#include <dlfcn.h>
#include <stdlib.h>

#define MAX_HELD 4096
#define MORE_THAN_A_DEVICE_HAS ((size_t)1 << 40)

static void *held[MAX_HELD];
static size_t held_count;

static void **next_held(void)
{
    CHECK(held_count == MAX_HELD);
    return &held[held_count++];
}

static void *last_held(void)
{
    CHECK(held_count == 0);
    return held[held_count - 1];
}

static long init(UNUSED const struct arguments *arguments)
{
    CHECK(aclInit(NULL));
    return 0;
}

static long finalize(UNUSED const struct arguments *arguments)
{
    CHECK(aclFinalize());
    return 0;
}

static long set_visible_devices(const struct arguments *list)
{
    CHECK(setenv("ASCEND_RT_VISIBLE_DEVICES", list->text, 1));
    return 0;
}

static long set_device(const struct arguments *device)
{
    CHECK(aclrtSetDevice((int32_t)device->first));
    return 0;
}

/* hold COUNT SIZE */
OWN_FRAME static long hold_blocks(const struct arguments *arguments)
{
    for (unsigned long i = 0; i < arguments->first; i++)
        CHECK(aclrtMalloc(next_held(), arguments->second, ACL_MEM_MALLOC_HUGE_FIRST));
    return __LINE__ - 1;
}

/* release COUNT: frees the newest blocks, of whatever kind. */
static long release_blocks(const struct arguments *count)
{
    for (unsigned long i = 0; i < count->first; i++, held_count--)
        CHECK(aclrtFree(last_held()));
    return 0;
}

/* churn COUNT SIZE: each block is freed at once, so that all have the same address. */
OWN_FRAME static long churn_blocks(const struct arguments *arguments)
{
    for (unsigned long i = 0; i < arguments->first; i++) {
        void *block;
        CHECK(aclrtMalloc(&block, arguments->second, ACL_MEM_MALLOC_HUGE_FIRST));
        CHECK(aclrtFree(block));
    }
    return 0;
}

OWN_FRAME static long hold_pinned(const struct arguments *size)
{
    CHECK(aclrtMallocHost(next_held(), size->first));
    return 0;
}

OWN_FRAME static long hold_pinned_uva(const struct arguments *size)
{
    /* Looked up, as frameworks do, since CANN 8.1 lacks it. */
    __typeof__(rtsMallocHost) *allocate = dlsym(RTLD_DEFAULT, "rtsMallocHost");

    CHECK(allocate ? allocate(next_held(), size->first, NULL) : RT_INVALID_PARAMETER);
    return 0;
}

/* HCCL allocates below acl. */
OWN_FRAME static long hold_for_collective(const struct arguments *size)
{
    CHECK(rtMalloc(next_held(), size->first, RT_MEMORY_NORMAL_ONLY, MODULE_HCCL));
    return 0;
}

OWN_FRAME static long hold_giant_pages(const struct arguments *size)
{
    uint64_t flag = HAL_DEVICE_FLAG(0, MODULE_APP) | HAL_FLAG_HUGE_PAGE | HAL_FLAG_GIANT_PAGE;

    CHECK(halMemAlloc(next_held(), size->first, flag));
    return 0;
}

/* With a size over 1 MiB, one HAL call fails and a second succeeds. */
OWN_FRAME static long hold_without_huge_pages(const struct arguments *size)
{
    standin_set_huge_pages_available(false);
    CHECK(aclrtMallocAlign32(next_held(), size->first, ACL_MEM_MALLOC_HUGE_FIRST));
    standin_set_huge_pages_available(true);
    return 0;
}

OWN_FRAME static long run_out_of_memory(UNUSED const struct arguments *arguments)
{
    void *block;

    expect_status(aclrtMalloc(&block, MORE_THAN_A_DEVICE_HAS, ACL_MEM_MALLOC_HUGE_FIRST),
                  ACL_ERROR_RT_MEMORY_ALLOCATION, "an impossible allocation");
    return 0;
}

static long fail_to_free(UNUSED const struct arguments *arguments)
{
    standin_fail_next_free();
    expect_status(aclrtFree(last_held()), RT_DRIVER_ERROR, "a refused free");
    return 0;
}

static void reply_and_wait(void)
{
    char line[64];

    reply(0);
    CHECK(!fgets(line, sizeof(line), stdin));
}

/* Replies from inside halMemAlloc, and again once any line on stdin has let it return. */
static long hold_slowly(const struct arguments *size)
{
    standin_visit_next_call(reply_and_wait);
    CHECK(aclrtMallocAlign32(next_held(), size->first, ACL_MEM_MALLOC_NORMAL_ONLY));
    return 0;
}

/* Maps physical memory, shares it and undoes both, without a call to halMemAlloc. */
static long cycle_physical_memory(const struct arguments *arguments)
{
    aclrtPhysicalMemProp on_first_device = {.location_type = 1};
    size_t size = arguments->first;
    drv_mem_handle_t *imported;
    uint64_t shareable;
    void *range, *handle;

    CHECK(aclrtReserveMemAddress(&range, size, 0, NULL, 0));
    CHECK(aclrtMallocPhysical(&handle, size, &on_first_device, 0));
    CHECK(aclrtMapMem(range, size, 0, handle, 0));
    CHECK(halMemExportToShareableHandle(handle, 0, 0, &shareable));
    CHECK(halMemImportFromShareableHandle(shareable, 0, &imported));
    CHECK(halMemRelease(imported));
    CHECK(aclrtUnmapMem(range));
    CHECK(aclrtFreePhysical(handle));
    CHECK(aclrtReleaseMemAddress(range));
    return 0;
}

static long restart_counts(UNUSED const struct arguments *arguments)
{
    standin_restart_counts();
    return 0;
}

const struct command memory_commands[] = {
    {"init", init},
    {"finalize", finalize},
    {"visible-devices", set_visible_devices},
    {"device", set_device},
    {"hold", hold_blocks},
    {"release", release_blocks},
    {"churn", churn_blocks},
    {"hold-pinned", hold_pinned},
    {"hold-pinned-uva", hold_pinned_uva},
    {"hold-for-collective", hold_for_collective},
    {"hold-giant-pages", hold_giant_pages},
    {"hold-without-huge-pages", hold_without_huge_pages},
    {"hold-slowly", hold_slowly},
    {"run-out-of-memory", run_out_of_memory},
    {"fail-to-free", fail_to_free},
    {"cycle-physical", cycle_physical_memory},
    {"restart-counts", restart_counts},
    {0},
};

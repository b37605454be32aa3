/* Commands that ask each layer for memory, whether or not the device has it. */
#include "job.h"

#include <signal.h>

/* CANN 8.1 lacks these. */
#pragma weak aclrtMallocHostWithCfg
#pragma weak aclrtMemPoolMallocAsync
#pragma weak aclrtMemPoolFreeAsync

#define POOL ((void *)0x9001)
#define STREAM ((void *)0x5700)

static long set_capacity(const struct arguments *bytes)
{
    standin_set_device_capacity(bytes->first);
    return 0;
}

/* The result of each "ask" is the call's status. A block that it is given stays. */
OWN_FRAME static long ask_acl(const struct arguments *size)
{
    void *block;

    return aclrtMalloc(&block, size->first, ACL_MEM_MALLOC_HUGE_FIRST);
}

OWN_FRAME static long ask_rt(const struct arguments *size)
{
    void *block;

    return rtMalloc(&block, size->first, RT_MEMORY_HUGE_FIRST, MODULE_APP);
}

OWN_FRAME static long ask_hal(const struct arguments *size)
{
    void *block;

    return halMemAlloc(&block, size->first, HAL_DEVICE_FLAG(0, MODULE_APP));
}

OWN_FRAME static long ask_missing_device(const struct arguments *size)
{
    void *block;

    return halMemAlloc(&block, size->first, HAL_DEVICE_FLAG(HAL_DEVICES, MODULE_APP));
}

OWN_FRAME static long ask_physical(const struct arguments *size)
{
    aclrtPhysicalMemProp on_first_device = {.location_type = HAL_SIDE_DEVICE};
    void *handle;

    return aclrtMallocPhysical(&handle, size->first, &on_first_device, 0);
}

OWN_FRAME static long ask_host_with_config(const struct arguments *size)
{
    void *block;

    return aclrtMallocHostWithCfg(&block, size->first, NULL);
}

OWN_FRAME static long ask_pool(const struct arguments *size)
{
    void *block;

    return aclrtMemPoolMallocAsync(&block, size->first, POOL, STREAM);
}

/* churn-pool COUNT SIZE: before each free, one fails. */
OWN_FRAME static long churn_pool(const struct arguments *arguments)
{
    for (unsigned long i = 0; i < arguments->first; i++) {
        void *block;
        CHECK(aclrtMemPoolMallocAsync(&block, arguments->second, POOL, STREAM));
        CHECK(!aclrtMemPoolFreeAsync(block, NULL));
        CHECK(aclrtMemPoolFreeAsync(block, STREAM));
    }
    return 0;
}

/* ask-with-cache CACHED SIZE: a pool that is not probed. If refused, it empties its cache. */
OWN_FRAME static long ask_with_cache(const struct arguments *arguments)
{
    struct arguments size = {.first = arguments->second};
    void *cached;

    CHECK(aclrtMalloc(&cached, arguments->first, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(!ask_acl(&size));
    CHECK(aclrtFree(cached));
    return ask_acl(&size);
}

/* ask-repeatedly COUNT SIZE: the result is the number of refusals. */
static long ask_repeatedly(const struct arguments *arguments)
{
    struct arguments size = {.first = arguments->second};
    long refusals = 0;

    for (unsigned long i = 0; i < arguments->first; i++)
        refusals += ask_acl(&size) == ACL_ERROR_RT_MEMORY_ALLOCATION;
    return refusals;
}

/* Gives no reply. */
static long ask_and_die(const struct arguments *size)
{
    CHECK(!ask_acl(size));
    return raise(SIGKILL);
}

/* free-memory ATTRIBUTE */
static long free_memory(const struct arguments *attribute)
{
    size_t free, total;

    CHECK(aclrtGetMemInfo((int)attribute->first, &free, &total));
    return (long)free;
}

const struct command request_commands[] = {
    {"capacity", set_capacity},
    {"ask-acl", ask_acl},
    {"ask-rt", ask_rt},
    {"ask-hal", ask_hal},
    {"ask-missing-device", ask_missing_device},
    {"ask-physical", ask_physical},
    {"ask-host-with-config", ask_host_with_config},
    {"ask-pool", ask_pool},
    {"churn-pool", churn_pool},
    {"ask-with-cache", ask_with_cache},
    {"ask-repeatedly", ask_repeatedly},
    {"ask-and-die", ask_and_die},
    {"free-memory", free_memory},
    {0},
};

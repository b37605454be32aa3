/* The part of the acl interface that the stand-in has. Every function returns 0 on success. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum acl_status {
    ACL_SUCCESS = 0,
    ACL_ERROR_INVALID_PARAM = 100000,
    ACL_ERROR_REPEAT_INITIALIZE = 100002,
    ACL_ERROR_RT_MEMORY_ALLOCATION = 207001,
};

enum acl_policy {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY,
};

enum acl_memory_attribute {
    ACL_DDR_MEM,
    ACL_HBM_MEM,
};

typedef struct {
    uint32_t handle_type, allocation_type, memory_attribute, location_id, location_type;
    uint64_t reserve;
} aclrtPhysicalMemProp;

/* Name, parameters and arguments, so that forwarders and link-time stubs can be generated. */
#define ACL_FUNCTIONS(X) ACL_OLDER_FUNCTIONS(X) ACL_NEWER_FUNCTIONS(X)

#define ACL_OLDER_FUNCTIONS(X)                                                                     \
    X(aclInit, (const char *config), (config))                                                     \
    X(aclFinalize, (void), ())                                                                     \
    X(aclrtSetDevice, (int32_t device), (device))                                                  \
    X(aclrtResetDevice, (int32_t device), (device))                                                \
    X(aclrtMalloc, (void **pointer, size_t size, int policy), (pointer, size, policy))             \
    X(aclrtMallocAlign32, (void **pointer, size_t size, int policy), (pointer, size, policy))      \
    X(aclrtFree, (void *pointer), (pointer))                                                       \
    X(aclrtMallocHost, (void **pointer, size_t size), (pointer, size))                             \
    X(aclrtGetMemInfo, (int attribute, size_t *free, size_t *total), (attribute, free, total))     \
    X(aclrtFreeHost, (void *pointer), (pointer))                                                   \
    X(aclrtMallocPhysical,                                                                         \
      (void **handle, size_t size, const aclrtPhysicalMemProp *prop, uint64_t flags),              \
      (handle, size, prop, flags))                                                                 \
    X(aclrtFreePhysical, (void *handle), (handle))                                                 \
    X(aclrtReserveMemAddress,                                                                      \
      (void **pointer, size_t size, size_t align, void *hint, uint64_t flags),                     \
      (pointer, size, align, hint, flags))                                                         \
    X(aclrtReleaseMemAddress, (void *pointer), (pointer))                                          \
    X(aclrtMapMem, (void *pointer, size_t size, size_t offset, void *handle, uint64_t flags),      \
      (pointer, size, offset, handle, flags))                                                      \
    X(aclrtUnmapMem, (void *pointer), (pointer))

#ifdef CANN_8_1
#define ACL_NEWER_FUNCTIONS(X)
#else
#define ACL_NEWER_FUNCTIONS(X)                                                                     \
    X(aclrtMallocHostWithCfg, (void **pointer, uint64_t size, const void *config),                 \
      (pointer, size, config))                                                                     \
    X(aclrtHostRegisterV2, (void *pointer, uint64_t size, uint32_t flag), (pointer, size, flag))   \
    X(aclrtHostUnregister, (void *pointer), (pointer))                                             \
    X(aclrtMemPoolMallocAsync, (void **pointer, size_t size, void *pool, void *stream),            \
      (pointer, size, pool, stream))                                                               \
    X(aclrtMemPoolFreeAsync, (void *pointer, void *stream), (pointer, stream))
#endif

#define ACL_DECLARE(name, parameters, arguments) int name parameters;

#pragma GCC visibility push(default)
ACL_FUNCTIONS(ACL_DECLARE)
#pragma GCC visibility pop

/* Memory calls to the driver and the runtime. */
#include "calls/driver.h"
#include "probe/catalogue.h"

static const struct catalogue_row rows[] = {
    {"halMemFree", LIBRARY_HAL, CALL_HAL_FREE, {0}, .essential = true},
    {"halMemAlloc", LIBRARY_HAL, CALL_HAL_ALLOC, {0, 1, 2}, .essential = true},

    {"halMemRelease", LIBRARY_HAL, CALL_HAL_RELEASE, {0}},
    {"halMemRetainAllocationHandle", LIBRARY_HAL, CALL_HAL_RETAIN, {0, 1}},
    {"halMemImportFromShareableHandle", LIBRARY_HAL, CALL_HAL_IMPORT, {2, 1}},
    {"halMemImportFromShareableHandleV2", LIBRARY_HAL, CALL_HAL_IMPORT, {3, 2}},
    {"halMemUnmap", LIBRARY_HAL, CALL_HAL_UNMAP, {0}},
    {"halMemMap", LIBRARY_HAL, CALL_HAL_MAP, {0, 1, 3}},
    {"halMemCreate", LIBRARY_HAL, CALL_HAL_CREATE, {0, 1, 2}},
    {"halMemAddressFree", LIBRARY_HAL, CALL_HAL_UNRESERVE, {0}},
    {"halMemAddressReserve", LIBRARY_HAL, CALL_HAL_RESERVE, {0, 1}},

    {"halShmemCloseHandle", LIBRARY_HAL, CALL_HAL_IPC_CLOSE, {0}},
    {"halShmemOpenHandle", LIBRARY_HAL, CALL_HAL_IPC_OPEN, {1}},
    {"halShmemOpenHandleByDevId", LIBRARY_HAL, CALL_HAL_IPC_OPEN, {2}},
    {"halShmemOpenHandleV2", LIBRARY_HAL, CALL_HAL_IPC_OPEN, {2}},

    {"halHostUnregister", LIBRARY_HAL, CALL_HAL_UNREGISTER, {0}},
    {"halHostUnregisterEx", LIBRARY_HAL, CALL_HAL_UNREGISTER, {0}},
    {"halHostRegister", LIBRARY_HAL, CALL_HAL_REGISTER, {0, 1, 2}},
    {"halMemGetInfo", LIBRARY_HAL, CALL_HAL_MEMORY_INFO, {0, 1, 2}},

    /* Their results are needed, and acl's forwarders leave their file before there is one. */
    {"rtsHostUnregister", LIBRARY_RUNTIME, CALL_RT_UNREGISTER, {0}},
    {"rtHostRegisterV2", LIBRARY_RUNTIME, CALL_RT_REGISTER, {0, 1, 2}},
    {"rtMemPoolFreeAsync", LIBRARY_RUNTIME, CALL_RT_POOL_FREE, {0, 1}},
    {"rtMemPoolMallocAsync", LIBRARY_RUNTIME, CALL_RT_POOL_ALLOC, {0, 1, 3}},

    /* rtMalloc and its kin have no rows, or an aclrtMalloc would pay for two. Stacks name them. */
    {"aclrtMalloc", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocAlign32", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocCached", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocWithCfg", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocForTaskScheduler", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocHost", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocHostWithCfg", LIBRARY_ACL, CALL_ASK_BLOCK, {1}},
    {"aclrtMallocPhysical", LIBRARY_ACL, CALL_ASK_HANDLE, {1}},
    {"aclrtMemPoolMallocAsync", LIBRARY_ACL, CALL_ASK_POOL, {1}},
    {"aclInit", LIBRARY_ACL, CALL_INIT},
    {"aclFinalize", LIBRARY_ACL, CALL_FINALIZE},
};

/* A free is sent before its address can be reused, an allocation once its address is known. */
#define GIVES (PROBE_EMIT_RESULT | PROBE_READ_OUT | PROBE_STACKS)
#define FREES (PROBE_EMIT_ENTRY | PROBE_EMIT_FAILURE)
#define ENDS (PROBE_EMIT_ENTRY | PROBE_EMIT_RESULT)

static const struct call_shape shapes[] = {
    [KIND_INDEX(CALL_HAL_ALLOC)] = {3, GIVES | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_HAL_FREE)] = {1, FREES | PROBE_FREE_STACKS},
    [KIND_INDEX(CALL_HAL_CREATE)] = {3, GIVES | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_HAL_RELEASE)] = {1, FREES | PROBE_RESULT_OPTIONAL},
    [KIND_INDEX(CALL_HAL_RETAIN)] = {2, GIVES},
    [KIND_INDEX(CALL_HAL_IMPORT)] = {2, GIVES | PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_HAL_RESERVE)] = {2, GIVES},
    [KIND_INDEX(CALL_HAL_UNRESERVE)] = {1, ENDS},
    [KIND_INDEX(CALL_HAL_MAP)] = {3, PROBE_EMIT_RESULT | PROBE_STACKS},
    [KIND_INDEX(CALL_HAL_UNMAP)] = {1, ENDS | PROBE_STACKS | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_HAL_IPC_OPEN)] = {1, GIVES | PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_HAL_IPC_CLOSE)] = {1, ENDS},
    [KIND_INDEX(CALL_HAL_REGISTER)] = {3, PROBE_EMIT_RESULT | PROBE_STACKS},
    [KIND_INDEX(CALL_HAL_UNREGISTER)] = {1, FREES | PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_HAL_MEMORY_INFO)] = {3,
                                          PROBE_EMIT_RESULT | PROBE_HOOK_ENTRY | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_RT_REGISTER)] = {3, PROBE_EMIT_RESULT | PROBE_STACKS | PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_RT_UNREGISTER)] = {1, FREES | PROBE_RESULT_OPTIONAL},
    [KIND_INDEX(CALL_RT_POOL_ALLOC)] = {3, GIVES | PROBE_HOOK_RESULT},
    [KIND_INDEX(CALL_RT_POOL_FREE)] = {2, FREES | PROBE_RESULT_OPTIONAL},
    [KIND_INDEX(CALL_ASK_BLOCK)] = {1, PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_ASK_HANDLE)] = {1, PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_ASK_POOL)] = {1, PROBE_HOOK_ENTRY},
    [KIND_INDEX(CALL_INIT)] = {0, PROBE_EMIT_ENTRY},
    [KIND_INDEX(CALL_FINALIZE)] = {0, PROBE_EMIT_ENTRY},
};

const struct call_family driver_calls = {rows, COUNT_OF(rows), shapes};

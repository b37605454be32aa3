#include "probe/api_prototypes.h"

#include <string.h>

#define BYTES(position) [API_ARG_AMOUNT] = (position)
#define ELEMENTS(position) [API_ARG_AMOUNT] = (position)
#define ROWS(position) [API_ARG_ROWS] = (position)
#define KIND(position) [API_ARG_DETAIL] = (position)
#define VALUE(position) [API_ARG_DETAIL] = (position)
#define TYPE(position) [API_ARG_DETAIL] = (position)
#define STREAM(position) [API_ARG_STREAM] = (position)

static const struct api_prototype prototypes[] = {
    {"aclrtMalloc", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocAlign32", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocCached", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocWithCfg", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocHost", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocHostWithCfg", API_MEMORY, {BYTES(2)}},
    {"aclrtMallocPhysical", API_MEMORY, {BYTES(2)}},
    {"aclrtMemPoolMallocAsync", API_MEMORY, {BYTES(2), STREAM(4)}},
    {"aclrtMemPoolFreeAsync", API_MEMORY, {STREAM(2)}},
    {"aclrtFree", API_MEMORY},
    {"aclrtFreeHost", API_MEMORY},
    {"aclrtFreePhysical", API_MEMORY},
    {"aclrtMapMem", API_MEMORY, {BYTES(2)}},
    {"aclrtUnmapMem", API_MEMORY},
    {"aclrtGetMemInfo", API_MEMORY},
    {"rtMalloc", API_MEMORY, {BYTES(2)}},
    {"rtMallocCached", API_MEMORY, {BYTES(2)}},
    {"rtMemAlloc", API_MEMORY, {BYTES(2)}},
    {"rtMallocHost", API_MEMORY, {BYTES(2)}},
    {"rtsMallocHost", API_MEMORY, {BYTES(2)}},
    {"rtMallocPhysical", API_MEMORY, {BYTES(2)}},
    {"rtMemPoolMallocAsync", API_MEMORY, {BYTES(2), STREAM(4)}},
    {"rtMemPoolFreeAsync", API_MEMORY, {STREAM(2)}},
    {"rtFree", API_MEMORY},
    {"rtFreeHost", API_MEMORY},
    {"rtFreePhysical", API_MEMORY},
    {"rtMapMem", API_MEMORY, {BYTES(2)}},
    {"rtUnmapMem", API_MEMORY},

    {"aclrtMemcpy", API_COPY, {BYTES(4), KIND(5)}},
    {"aclrtMemcpyAsync", API_COPY, {BYTES(4), KIND(5), STREAM(6)}},
    {"aclrtMemcpy2d", API_COPY, {BYTES(5), ROWS(6), KIND(7)}},
    {"aclrtMemcpy2dAsync", API_COPY, {BYTES(5), ROWS(6), KIND(7), STREAM(8)}},
    {"rtMemcpy", API_COPY, {BYTES(4), KIND(5)}},
    {"rtMemcpyAsync", API_COPY, {BYTES(4), KIND(5), STREAM(6)}},
    {"aclrtMemset", API_SET, {VALUE(3), BYTES(4)}},
    {"aclrtMemsetAsync", API_SET, {VALUE(3), BYTES(4), STREAM(5)}},
    {"rtMemset", API_SET, {VALUE(3), BYTES(4)}},
    {"rtMemsetAsync", API_SET, {VALUE(3), BYTES(4), STREAM(5)}},

    {"aclrtLaunchKernel", API_LAUNCH, {STREAM(5)}},
    {"aclrtLaunchKernelV2", API_LAUNCH, {STREAM(6)}},
    {"aclrtLaunchKernelWithConfig", API_LAUNCH, {STREAM(3)}},
    {"aclrtLaunchKernelWithHostArgs", API_LAUNCH, {STREAM(3)}},
    {"aclmdlRIExecuteAsync", API_LAUNCH, {STREAM(2)}},
    {"rtKernelLaunch", API_LAUNCH, {STREAM(6)}},
    {"rtKernelLaunchWithFlag", API_LAUNCH, {STREAM(5)}},
    {"rtKernelLaunchWithFlagV2", API_LAUNCH, {STREAM(5)}},
    {"rtVectorCoreKernelLaunch", API_LAUNCH, {STREAM(5)}},
    {"rtKernelLaunchWithHandle", API_LAUNCH, {STREAM(6)}},
    {"rtKernelLaunchWithHandleV2", API_LAUNCH, {STREAM(6)}},
    {"rtVectorCoreKernelLaunchWithHandle", API_LAUNCH, {STREAM(6)}},
    {"rtLaunchKernelByFuncHandle", API_LAUNCH, {STREAM(4)}},
    {"rtLaunchKernelByFuncHandleV2", API_LAUNCH, {STREAM(4)}},
    {"rtLaunchKernelByFuncHandleV3", API_LAUNCH, {STREAM(4)}},
    {"rtsLaunchKernelWithHostArgs", API_LAUNCH, {STREAM(3)}},
    {"rtsLaunchKernelWithDevArgs", API_LAUNCH, {STREAM(3)}},
    {"rtsLaunchKernelWithConfig", API_LAUNCH, {STREAM(3)}},
    {"rtsLaunchCpuKernel", API_LAUNCH, {STREAM(3)}},
    {"rtLaunchKernelWithArgsArray", API_LAUNCH, {STREAM(3)}},
    {"rtLaunchSIMTKernelWithArgsArray", API_LAUNCH},
    {"rtLaunchSIMTKernelWithHostArgs", API_LAUNCH},
    {"rtKernelLaunchFwk", API_LAUNCH, {STREAM(5)}},
    {"rtCpuKernelLaunchWithFlag", API_LAUNCH, {STREAM(6)}},
    {"rtAicpuKernelLaunchExWithArgs", API_LAUNCH, {STREAM(6)}},
    {"rtAicpuKernelLaunchWithFlag", API_LAUNCH, {STREAM(5)}},
    {"rtFftsPlusTaskLaunch", API_LAUNCH, {STREAM(2)}},
    {"rtFftsPlusTaskLaunchWithFlag", API_LAUNCH, {STREAM(2)}},
    {"rtFusionLaunch", API_LAUNCH, {STREAM(2)}},
    {"rtModelExecute", API_LAUNCH, {STREAM(2)}},
    {"rtsModelExecuteAsync", API_LAUNCH, {STREAM(2)}},

    {"aclrtSynchronizeDevice", API_SYNC},
    {"aclrtSynchronizeDeviceWithTimeout", API_SYNC},
    {"aclrtSynchronizeStream", API_SYNC, {STREAM(1)}},
    {"aclrtSynchronizeStreamWithTimeout", API_SYNC, {STREAM(1)}},
    {"aclrtSynchronizeEvent", API_SYNC},
    {"aclrtSynchronizeEventWithTimeout", API_SYNC},
    {"rtDeviceSynchronize", API_SYNC},
    {"rtDeviceSynchronizeWithTimeout", API_SYNC},
    {"rtStreamSynchronize", API_SYNC, {STREAM(1)}},
    {"rtStreamSynchronizeWithTimeout", API_SYNC, {STREAM(1)}},
    {"rtEventSynchronize", API_SYNC},
    {"rtEventSynchronizeWithTimeout", API_SYNC},

    {"aclrtCreateStream", API_STREAM},
    {"aclrtCreateStreamWithConfig", API_STREAM},
    {"aclrtDestroyStream", API_STREAM, {STREAM(1)}},
    {"aclrtStreamWaitEvent", API_STREAM, {STREAM(1)}}, /* the stream waits, and the host does not */
    {"rtStreamCreate", API_STREAM},
    {"rtStreamDestroy", API_STREAM, {STREAM(1)}},
    {"rtStreamWaitEvent", API_STREAM, {STREAM(1)}},

    {"aclrtCreateEvent", API_EVENT},
    {"aclrtCreateEventWithFlag", API_EVENT},
    {"aclrtCreateEventExWithFlag", API_EVENT},
    {"aclrtDestroyEvent", API_EVENT},
    {"aclrtRecordEvent", API_EVENT, {STREAM(2)}},
    {"aclrtResetEvent", API_EVENT, {STREAM(2)}},
    {"aclrtQueryEventStatus", API_EVENT},
    {"rtEventCreate", API_EVENT},
    {"rtEventDestroy", API_EVENT},
    {"rtEventRecord", API_EVENT, {STREAM(2)}},

    {"HcclAllReduce", API_COLLECTIVE, {ELEMENTS(3), TYPE(4), STREAM(7)}},
    {"HcclReduce", API_COLLECTIVE, {ELEMENTS(3), TYPE(4), STREAM(8)}},
    {"HcclReduceScatter", API_COLLECTIVE, {ELEMENTS(3), TYPE(4), STREAM(7)}},
    {"HcclScatter", API_COLLECTIVE, {ELEMENTS(3), TYPE(4), STREAM(7)}},
    {"HcclAllGather", API_COLLECTIVE, {ELEMENTS(3), TYPE(4), STREAM(6)}},
    {"HcclBroadcast", API_COLLECTIVE, {ELEMENTS(2), TYPE(3), STREAM(6)}},
    {"HcclAlltoAll", API_COLLECTIVE, {ELEMENTS(2), TYPE(3), STREAM(8)}},
    {"HcclAlltoAllV", API_COLLECTIVE, {TYPE(4), STREAM(10)}},
    {"HcclSend", API_COLLECTIVE, {ELEMENTS(2), TYPE(3), STREAM(6)}},
    {"HcclRecv", API_COLLECTIVE, {ELEMENTS(2), TYPE(3), STREAM(6)}},
    {"HcclBatchSendRecv", API_COLLECTIVE, {STREAM(4)}},
    {"HcclBarrier", API_COLLECTIVE, {STREAM(2)}},
};

const struct api_prototype *api_prototype_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(prototypes); i++)
        if (!strcmp(prototypes[i].name, name))
            return &prototypes[i];
    return NULL;
}

/* aclrtMemcpyKind and rtMemcpyKind_t agree up to 4, which leaves the direction to the runtime. */
enum copy_direction api_copy_direction(const struct api_prototype *prototype, uint32_t kind)
{
    static const enum copy_direction acl[] = {
        COPY_HOST_TO_HOST, COPY_HOST_TO_DEVICE, COPY_DEVICE_TO_HOST,   COPY_DEVICE_TO_DEVICE,
        COPY_UNKNOWN,      COPY_HOST_TO_DEVICE, COPY_DEVICE_TO_DEVICE, COPY_DEVICE_TO_DEVICE,
    };
    static const enum copy_direction rt[COUNT_OF(acl)] = {
        COPY_HOST_TO_HOST, COPY_HOST_TO_DEVICE,   COPY_DEVICE_TO_HOST, COPY_DEVICE_TO_DEVICE,
        COPY_UNKNOWN,      COPY_DEVICE_TO_DEVICE, COPY_HOST_TO_DEVICE, COPY_DEVICE_TO_HOST,
    };

    if (kind >= COUNT_OF(acl))
        return COPY_UNKNOWN;
    return strncmp(prototype->name, "acl", 3) ? rt[kind] : acl[kind];
}

/* libruntime.so's launches. Each becomes one task, however many entry points it passes through. */
#define NEWER
#include "launch.h"

#include <stdatomic.h>

// NOLINTBEGIN(misc-unused-parameters): the prototypes are what is imitated
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define ENTERED __attribute__((noinline))

static atomic_long tasks;
static __thread volatile int last_error;

long standin_launch_count(void)
{
    return tasks;
}

/* Work after the call keeps each entry point's frame on the stack, as in the real library. */
static int report(int status)
{
    if (status)
        last_error = status;
    return status;
}

ENTERED static int queue_task(const void *kernel, uint32_t blocks)
{
    if (!kernel || !blocks)
        return RT_INVALID_PARAMETER;
    tasks++;
    return RT_OK;
}

#define LAUNCH(kernel, blocks) report(queue_task(kernel, blocks))

ENTERED int rtKernelLaunch(const void *stub, uint32_t blocks, void *args, uint32_t args_size,
                           void *l2, void *stream)
{
    return LAUNCH(stub, blocks);
}

int rtLaunch(const void *stub)
{
    return report(rtKernelLaunch(stub, 1, NULL, 0, NULL, NULL));
}

int rtKernelLaunchWithFlag(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                           void *stream, uint32_t flags)
{
    return LAUNCH(stub, blocks);
}

int rtKernelLaunchWithFlagV2(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                             void *stream, uint32_t flags, const void *config)
{
    return LAUNCH(stub, blocks);
}

int rtVectorCoreKernelLaunch(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                             void *stream, uint32_t flags, const void *config)
{
    return LAUNCH(stub, blocks);
}

int rtKernelLaunchWithHandle(void *binary, uint64_t tiling_key, uint32_t blocks, rtArgsEx_t *args,
                             void *l2, void *stream, const void *info)
{
    return LAUNCH(binary, blocks);
}

int rtKernelLaunchWithHandleV2(void *binary, uint64_t tiling_key, uint32_t blocks, rtArgsEx_t *args,
                               void *l2, void *stream, const void *config)
{
    return LAUNCH(binary, blocks);
}

int rtVectorCoreKernelLaunchWithHandle(void *binary, uint64_t tiling_key, uint32_t blocks,
                                       rtArgsEx_t *args, void *l2, void *stream, const void *config)
{
    return LAUNCH(binary, blocks);
}

ENTERED int rtLaunchKernelByFuncHandleV2(void *function, uint32_t blocks, void *args, void *stream,
                                         const void *config)
{
    return LAUNCH(function, blocks);
}

/* 8.1 is closed, so any of its entry points might pass a launch on: here by a call. */
int rtLaunchKernelByFuncHandle(void *function, uint32_t blocks, void *args, void *stream)
{
#ifdef CANN_8_1
    return report(rtLaunchKernelByFuncHandleV2(function, blocks, args, stream, NULL));
#else
    return LAUNCH(function, blocks);
#endif
}

int rtLaunchKernelByFuncHandleV3(void *function, uint32_t blocks, const rtArgsEx_t *args,
                                 void *stream, const void *config)
{
    return LAUNCH(function, blocks);
}

int rtAicpuKernelLaunchExWithArgs(uint32_t type, const char *name, uint32_t blocks,
                                  const void *args, void *l2, void *stream, uint32_t flags)
{
    return LAUNCH(name, blocks);
}

int rtCpuKernelLaunchWithFlag(const char *library, const char *name, uint32_t blocks,
                              const rtArgsEx_t *args, void *l2, void *stream, uint32_t flags)
{
    return LAUNCH(name, blocks);
}

int rtAicpuKernelLaunchWithFlag(const rtKernelLaunchNames_t *names, uint32_t blocks,
                                const rtArgsEx_t *args, void *l2, void *stream, uint32_t flags)
{
    return LAUNCH(names, blocks);
}

ENTERED int rtKernelLaunchFwk(const char *name, void *args, uint32_t args_size, uint32_t flags,
                              void *stream)
{
    return LAUNCH(name, 1);
}

int rtKernelLaunchEx(void *args, uint32_t args_size, uint32_t flags, void *stream)
{
    return rtKernelLaunchFwk("", args, args_size, flags, stream);
}

ENTERED int rtFftsPlusTaskLaunchWithFlag(void *descriptor, void *stream, uint32_t flags)
{
    return LAUNCH(descriptor, 1);
}

/* And here by a jump. */
int rtFftsPlusTaskLaunch(void *descriptor, void *stream)
{
#ifdef CANN_8_1
    return rtFftsPlusTaskLaunchWithFlag(descriptor, stream, 0);
#else
    return LAUNCH(descriptor, 1);
#endif
}

/* A graph's kernels pass through no entry point when it is replayed. */
int rtModelExecute(void *graph, void *stream, uint32_t flags)
{
    return LAUNCH(graph, 1);
}

#ifndef CANN_8_1
int rtsLaunchKernelWithHostArgs(void *function, uint32_t blocks, void *stream, void *config,
                                void *args, uint32_t args_size, void *places, uint32_t place_count)
{
    return LAUNCH(function, blocks);
}

int rtsLaunchKernelWithDevArgs(void *function, uint32_t blocks, void *stream, void *config,
                               const void *args, uint32_t args_size, void *reserved)
{
    return LAUNCH(function, blocks);
}

int rtsLaunchKernelWithConfig(void *function, uint32_t blocks, void *stream, void *config,
                              void *args, void *reserved)
{
    return LAUNCH(function, blocks);
}

int rtsLaunchCpuKernel(void *function, uint32_t blocks, void *stream, void *config, void *args)
{
    return LAUNCH(function, blocks);
}

int rtLaunchKernelWithArgsArray(void *function, uint32_t blocks, void *stream, void *config,
                                void **args)
{
    return LAUNCH(function, blocks);
}

int rtLaunchSIMTKernelWithArgsArray(void *function, rtDim3 grid, rtDim3 block, size_t shared,
                                    void *stream, void *config, void **args)
{
    return LAUNCH(function, grid.x * grid.y * grid.z);
}

int rtLaunchSIMTKernelWithHostArgs(void *function, rtDim3 grid, rtDim3 block, size_t shared,
                                   void *stream, void *config, void *args)
{
    return LAUNCH(function, grid.x * grid.y * grid.z);
}

int rtFusionLaunch(void *descriptor, void *stream, void *args)
{
    return LAUNCH(descriptor, 1);
}

int rtsModelExecuteAsync(void *graph, void *stream)
{
    return LAUNCH(graph, 1);
}
#endif
// NOLINTEND(misc-unused-parameters)

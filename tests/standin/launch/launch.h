/* The part of libruntime.so's interface that registers and launches kernels, beyond rt.h. */
#pragma once

#include "../include/rt.h"

typedef struct {
    uint32_t magic, version;
    const void *data; /* an ELF file */
    uint64_t length;
} rtDevBinary_t;

typedef struct {
    const char *library, *kernel, *op;
} rtKernelLaunchNames_t;

typedef struct {
    uint32_t x, y, z;
} rtDim3;

#pragma GCC visibility push(default)

int rtDevBinaryRegister(const rtDevBinary_t *image, void **binary);
int rtRegisterAllKernel(const rtDevBinary_t *image, void **binary);
int rtBinaryLoad(const rtDevBinary_t *image, void **binary);
int rtDevBinaryUnRegister(void *binary);
int rtBinaryUnLoad(void *binary);
int rtFunctionRegister(void *binary, const void *stub, const char *stub_name, const char *symbol,
                       uint32_t mode);
int rtBinaryGetFunction(void *binary, uint64_t tiling_key, void **function);
int rtBinaryGetFunctionByName(void *binary, const char *name, void **function);

int rtLaunch(const void *stub);
int rtVectorCoreKernelLaunch(const void *stub, uint32_t blocks, rtArgsEx_t *args, void *l2,
                             void *stream, uint32_t flags, const void *config);
int rtVectorCoreKernelLaunchWithHandle(void *binary, uint64_t tiling_key, uint32_t blocks,
                                       rtArgsEx_t *args, void *l2, void *stream,
                                       const void *config);
int rtLaunchKernelByFuncHandle(void *function, uint32_t blocks, void *args, void *stream);
int rtLaunchKernelByFuncHandleV2(void *function, uint32_t blocks, void *args, void *stream,
                                 const void *config);
int rtLaunchKernelByFuncHandleV3(void *function, uint32_t blocks, const rtArgsEx_t *args,
                                 void *stream, const void *config);
int rtAicpuKernelLaunchExWithArgs(uint32_t type, const char *name, uint32_t blocks,
                                  const void *args, void *l2, void *stream, uint32_t flags);
int rtCpuKernelLaunchWithFlag(const char *library, const char *name, uint32_t blocks,
                              const rtArgsEx_t *args, void *l2, void *stream, uint32_t flags);
int rtAicpuKernelLaunchWithFlag(const rtKernelLaunchNames_t *names, uint32_t blocks,
                                const rtArgsEx_t *args, void *l2, void *stream, uint32_t flags);
int rtFftsPlusTaskLaunch(void *descriptor, void *stream);
int rtFftsPlusTaskLaunchWithFlag(void *descriptor, void *stream, uint32_t flags);
int rtModelExecute(void *graph, void *stream, uint32_t flags);

/* Not in 8.1. A program that runs on every release finds them null there. */
#ifndef NEWER
#define NEWER __attribute__((weak))
#endif

NEWER int rtsBinaryLoadFromData(const void *data, uint64_t length, const void *config,
                                void **binary);
NEWER int rtsFuncGetByName(void *binary, const char *name, void **function);
NEWER int rtsFuncGetByEntry(void *binary, uint64_t tiling_key, void **function);

NEWER int rtsLaunchKernelWithHostArgs(void *function, uint32_t blocks, void *stream, void *config,
                                      void *args, uint32_t args_size, void *places,
                                      uint32_t place_count);
NEWER int rtsLaunchKernelWithDevArgs(void *function, uint32_t blocks, void *stream, void *config,
                                     const void *args, uint32_t args_size, void *reserved);
NEWER int rtsLaunchKernelWithConfig(void *function, uint32_t blocks, void *stream, void *config,
                                    void *args, void *reserved);
NEWER int rtsLaunchCpuKernel(void *function, uint32_t blocks, void *stream, void *config,
                             void *args);
NEWER int rtLaunchKernelWithArgsArray(void *function, uint32_t blocks, void *stream, void *config,
                                      void **args);
NEWER int rtLaunchSIMTKernelWithArgsArray(void *function, rtDim3 grid, rtDim3 block, size_t shared,
                                          void *stream, void *config, void **args);
NEWER int rtLaunchSIMTKernelWithHostArgs(void *function, rtDim3 grid, rtDim3 block, size_t shared,
                                         void *stream, void *config, void *args);
NEWER int rtFusionLaunch(void *descriptor, void *stream, void *args);
NEWER int rtsModelExecuteAsync(void *graph, void *stream);

/* The stand-in's own count of the tasks that it has accepted. */
long standin_launch_count(void);

#pragma GCC visibility pop

/* Copies, sets, streams, events and collectives. They move no bytes: see standin_set_work. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Name, parameters and arguments, as in acl.h. */
#define ACL_WORK_FUNCTIONS(X)                                                                      \
    X(aclrtMemcpy, (void *to, size_t room, const void *from, size_t size, int kind),               \
      (to, room, from, size, kind))                                                                \
    X(aclrtMemcpyAsync,                                                                            \
      (void *to, size_t room, const void *from, size_t size, int kind, void *stream),              \
      (to, room, from, size, kind, stream))                                                        \
    X(aclrtMemcpy2dAsync,                                                                          \
      (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,               \
       size_t height, int kind, void *stream),                                                     \
      (to, to_pitch, from, from_pitch, width, height, kind, stream))                               \
    X(aclrtMemsetAsync, (void *to, size_t room, int32_t value, size_t size, void *stream),         \
      (to, room, value, size, stream))                                                             \
    X(aclrtLaunchKernel,                                                                           \
      (void *function, uint32_t blocks, const void *args, size_t size, void *stream),              \
      (function, blocks, args, size, stream))                                                      \
    X(aclrtCreateStream, (void **stream), (stream))                                                \
    X(aclrtSynchronizeStream, (void *stream), (stream))                                            \
    X(aclrtRecordEvent, (void *event, void *stream), (event, stream))                              \
    X(aclrtDestroyEvent, (void *event), (event))

#define ACL_WORK_DECLARE(name, parameters, arguments) int name parameters;

#pragma GCC visibility push(default)

ACL_WORK_FUNCTIONS(ACL_WORK_DECLARE)

int rtMemcpy(void *to, uint64_t room, const void *from, uint64_t size, int kind);
int rtMemcpyAsync(void *to, uint64_t room, const void *from, uint64_t size, int kind, void *stream);
int rtMemsetAsync(void *to, uint64_t room, uint32_t value, uint64_t size, void *stream);
int rtStreamCreate(void **stream, int32_t priority);
/* The first jumps to the second. */
int rtStreamSynchronize(void *stream);
int rtStreamSynchronizeWithTimeout(void *stream, int32_t timeout);
int rtEventRecord(void *event, void *stream);
/* It leaves by a jump through a pointer, so that its exits cannot be known. */
int rtEventDestroy(void *event);

int HcclAllReduce(void *from, void *to, uint64_t count, int type, int op, void *group,
                  void *stream);
int HcclSend(void *from, uint64_t count, int type, uint32_t rank, void *group, void *stream);

/* What the thread's calls do from then on, inside the runtime. It gives their status. */
void standin_set_work(int (*work)(void));
int standin_work(void);

#pragma GCC visibility pop

static __thread volatile int last_work_error __attribute__((unused));

/* Work after the call keeps each function's frame on the stack, as in the real libraries. */
static inline int report_work(int status)
{
    if (status)
        last_work_error = status;
    return status;
}

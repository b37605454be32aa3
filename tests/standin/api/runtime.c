/* libruntime.so's share of api.h. */
#include "api.h"

// NOLINTBEGIN(misc-unused-parameters): the prototypes are what is imitated
#pragma GCC diagnostic ignored "-Wunused-parameter"

static int succeed(void)
{
    return 0;
}

static __thread int (*thread_work)(void) = succeed;

void standin_set_work(int (*work)(void))
{
    thread_work = work ?: succeed;
}

int standin_work(void)
{
    return report_work(thread_work());
}

int rtMemcpy(void *to, uint64_t room, const void *from, uint64_t size, int kind)
{
    return report_work(thread_work());
}

int rtMemcpyAsync(void *to, uint64_t room, const void *from, uint64_t size, int kind, void *stream)
{
    return report_work(thread_work());
}

int rtMemsetAsync(void *to, uint64_t room, uint32_t value, uint64_t size, void *stream)
{
    return report_work(thread_work());
}

int rtStreamCreate(void **stream, int32_t priority)
{
    static char only_stream;

    *stream = &only_stream;
    return report_work(thread_work());
}

__attribute__((noinline)) int rtStreamSynchronizeWithTimeout(void *stream, int32_t timeout)
{
    return report_work(thread_work());
}

int rtStreamSynchronize(void *stream)
{
    return rtStreamSynchronizeWithTimeout(stream, -1);
}

int rtEventRecord(void *event, void *stream)
{
    return report_work(thread_work());
}

int rtEventDestroy(void *event)
{
    return thread_work();
}
// NOLINTEND(misc-unused-parameters)

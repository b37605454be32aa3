/* Calls of known count and duration. Each is timed around the call, and inside the runtime. */
#include "../launches/conversation.h"

extern "C" {
#include "../../standin/api/api.h"
#include "../../standin/include/mstx.h"
}

#include <csetjmp>
#include <ctime>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdexcept>

enum {
    HOST_TO_DEVICE = 1,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE,
    FLOAT32 = 4,
    NESTING = 10
};

static char buffer[4096];
static void *stream;
static long work_ns, inner_ns;

static long now()
{
    timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int work()
{
    long start = now(), end;

    if (work_ns >= 1000000)
        usleep(work_ns / 1000);
    while ((end = now()) < start + work_ns)
        continue;
    inner_ns += end - start;
    return 0;
}

#define TIMED(nanoseconds, function, ...)                                                          \
    do {                                                                                           \
        standin_set_work(work);                                                                    \
        work_ns = (nanoseconds);                                                                   \
        inner_ns = 0;                                                                              \
        long start = now();                                                                        \
        int status = function(__VA_ARGS__);                                                        \
        long outer_ns = now() - start;                                                             \
        note("'call': '" #function "', 'status': %d, 'inner': %ld, 'outer': %ld, 'stream': %lu",   \
             status, inner_ns, outer_ns, number(stream));                                          \
    } while (0)

static void step(long wait_ns, long copy_ns)
{
    uint64_t range = mstxRangeStartA("step start", nullptr);
    void *block;

    TIMED(0, aclrtMalloc, &block, 4000, ACL_MEM_MALLOC_NORMAL_ONLY);
    TIMED(copy_ns, aclrtMemcpyAsync, block, 4000, buffer, 1000, HOST_TO_DEVICE, stream);
    TIMED(20000, aclrtMemsetAsync, block, 4000, 7, 300, stream);
    TIMED(0, aclrtLaunchKernel, buffer, 8, buffer, 16, stream);
    TIMED(0, rtKernelLaunch, buffer, 4, buffer, 16, nullptr, stream);
    TIMED(30000, HcclAllReduce, block, block, 250, FLOAT32, 0, nullptr, stream);
    TIMED(wait_ns, aclrtSynchronizeStream, stream);
    TIMED(50000, aclrtMemcpy, buffer, sizeof(buffer), block, 64, DEVICE_TO_HOST);
    TIMED(0, aclrtFree, block);
    mstxRangeEnd(range);
}

static void rare_calls()
{
    TIMED(0, aclrtCreateStream, &stream);
    TIMED(0, aclrtMemcpy, buffer, 1, buffer, 2, DEVICE_TO_HOST);
    TIMED(0, aclrtMemcpy2dAsync, buffer, 100, buffer, 100, 10, 3, DEVICE_TO_DEVICE, stream);
    TIMED(0, HcclSend, buffer, 9, FLOAT32, 1, nullptr, stream);
    TIMED(0, aclrtDestroyEvent, buffer);
}

static void pool_calls()
{
    auto allocate = reinterpret_cast<decltype(&rtMemPoolMallocAsync)>(
        dlsym(RTLD_DEFAULT, "rtMemPoolMallocAsync"));
    auto release =
        reinterpret_cast<decltype(&rtMemPoolFreeAsync)>(dlsym(RTLD_DEFAULT, "rtMemPoolFreeAsync"));
    void *block;

    CHECK(allocate(&block, 512, buffer, buffer) || release(block, buffer));
}

static jmp_buf landing;
static sem_t entered;

static void *record_event(void *leave)
{
    standin_set_work(reinterpret_cast<int (*)()>(leave));
    CHECK(aclrtRecordEvent(buffer, stream));
    return nullptr;
}

static pthread_t record_event_in_thread(int (*leave)())
{
    pthread_t thread;

    CHECK(pthread_create(&thread, nullptr, record_event, reinterpret_cast<void *>(leave)));
    return thread;
}

/* From a deeper frame than the call that threw, which then looks as if it were still open. */
static __attribute__((noinline)) void copy_after_throw()
{
    TIMED(0, aclrtMemcpyAsync, buffer, sizeof(buffer), buffer, 5, HOST_TO_DEVICE, stream);
}

static void throw_through_a_copy()
{
    try {
        standin_set_work([]() -> int { throw std::runtime_error("from the runtime"); });
        aclrtMemcpyAsync(buffer, sizeof(buffer), buffer, 77, HOST_TO_DEVICE, stream);
    } catch (const std::runtime_error &) {
        note("'left': 'aclrtMemcpyAsync'");
        copy_after_throw();
    }
}

static void leave_in_other_ways()
{
    if (!setjmp(landing)) {
        standin_set_work([]() -> int { longjmp(landing, 1); });
        aclrtRecordEvent(buffer, stream);
    }
    note("'left': 'aclrtRecordEvent'");
    pthread_join(record_event_in_thread([]() -> int { pthread_exit(nullptr); }), nullptr);
    note("'left': 'aclrtRecordEvent'");
    sem_init(&entered, 0, 0);
    record_event_in_thread([]() -> int {
        for (sem_post(&entered);;)
            pause();
    });
    sem_wait(&entered);
    note("'left': 'aclrtRecordEvent'");
}

static int go_deeper()
{
    static int depth;
    void *block;

    if (++depth < NESTING)
        return aclrtRecordEvent(buffer, stream);
    depth = 0;
    return aclrtMalloc(&block, 12345, ACL_MEM_MALLOC_NORMAL_ONLY);
}

static void nest()
{
    record_event(reinterpret_cast<void *>(go_deeper));
    note("'nested': %d", NESTING);
}

static void flood()
{
    for (int i = 0; i < 1000; i++)
        TIMED(0, aclrtRecordEvent, buffer, stream);
}

int main()
{
    return converse({
        {"step", [] { step(200000, 100000); }},
        {"wait-step", [] { step(300000000, 0); }},
        {"copy-step", [] { step(0, 300000000); }},
        {"rare", rare_calls},
        {"pool", pool_calls},
        {"throw", throw_through_a_copy},
        {"leave", leave_in_other_ways},
        {"nest", nest},
        {"flood", flood},
        {"load-operators", [] { CHECK(!dlopen("libopapi.so", RTLD_NOW)); }},
    });
}

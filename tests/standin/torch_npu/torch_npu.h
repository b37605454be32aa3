/* What the stand-in libtorch_npu.so exports, and the parts of c10 that its interface needs. */
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <string>

#pragma GCC visibility push(default)

namespace c10
{

using Deleter = void (*)(void *context);

struct DataPtr {
    void *data;
    std::unique_ptr<void, Deleter> context;
    int8_t device_type, device_index;
};

/* The destructor takes two slots of the vtable, and `allocate` the third. */
struct Allocator {
    virtual ~Allocator() = default;
    virtual DataPtr allocate(size_t size) = 0;
};

class Error : public std::exception
{
  public:
    explicit Error(std::string text) : message(std::move(text))
    {
    }
    const char *what() const noexcept override
    {
        return message.c_str();
    }

  private:
    std::string message;
};

} // namespace c10

namespace c10_npu
{

/* Both are the calling thread's. Devices are user ids, and any number names a stream. */
void SetDevice(int device);
void SetStream(uintptr_t stream);

/* PYTORCH_NPU_ALLOC_CONF=expandable_segments:True is read at a device's first use. */
namespace NPUCachingAllocator
{
extern std::atomic<c10::Allocator *> allocator;

/* Once freed, the block waits until `stream` has been synchronized. */
void recordStream(const c10::DataPtr &pointer, uintptr_t stream);
void emptyCache();
void setMemoryFraction(double fraction);
} // namespace NPUCachingAllocator

namespace NPUWorkspaceAllocator
{
c10::DataPtr malloc_with_stream(size_t size, uintptr_t stream);
} // namespace NPUWorkspaceAllocator

/* Ends the work of every stream. The pool notices at its next allocation. */
void npuSynchronizeDevice();

} // namespace c10_npu

/* Beyond the real library: a JSON array of the pools' own figures, by layer and user device. */
void standin_print_pools(FILE *stream);
/* Counts from zero, as a tracer that attaches now would. The totals stay. */
void standin_restart_pool_counts();
/* As if the report function had been inlined where blocks are freed, and only there. */
void standin_mute_frees();

#pragma GCC visibility pop

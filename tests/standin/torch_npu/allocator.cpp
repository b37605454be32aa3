/* The c10 allocator over the devices' pools. Only the pointer to it is exported. */
#include "device_pool.h"

#include <map>
#include <mutex>

namespace
{

std::recursive_mutex lock;
DevicePool *pools[DEVICE_COUNT];
std::map<void *, Block *> live_blocks;

DevicePool &current_pool()
{
    if (!pools[current_device])
        pools[current_device] = new DevicePool(current_device);
    return *pools[current_device];
}

void local_raw_delete(void *address)
{
    std::lock_guard<std::recursive_mutex> held(lock);
    auto found = live_blocks.find(address);

    if (found == live_blocks.end())
        throw c10::Error("invalid device pointer");
    pools[found->second->device]->free(found->second);
    live_blocks.erase(found);
}

struct NpuCachingAllocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override
    {
        void *address = nullptr;

        if (size) {
            std::lock_guard<std::recursive_mutex> held(lock);
            Block *block = current_pool().malloc(size);
            address = reinterpret_cast<void *>(block->address);
            live_blocks[address] = block;
        }
        return {address,
                {address, local_raw_delete},
                DEVICE_TYPE_NPU,
                static_cast<int8_t>(current_device)};
    }
} caching_allocator;

/* The pointer is null in the file, and set as the library is loaded. */
__attribute__((constructor)) void choose_backend()
{
    c10_npu::NPUCachingAllocator::allocator = &caching_allocator;
}

} // namespace

namespace c10_npu
{

std::atomic<c10::Allocator *> NPUCachingAllocator::allocator;

void NPUCachingAllocator::recordStream(const c10::DataPtr &pointer, uintptr_t stream)
{
    std::lock_guard<std::recursive_mutex> held(lock);
    Block *block = live_blocks.at(pointer.data);

    block->used_elsewhere |= stream != block->stream;
}

void NPUCachingAllocator::emptyCache()
{
    std::lock_guard<std::recursive_mutex> held(lock);

    empty_workspaces();
    for (DevicePool *pool : pools)
        if (pool)
            pool->empty_cache();
}

void NPUCachingAllocator::setMemoryFraction(double fraction)
{
    std::lock_guard<std::recursive_mutex> held(lock);
    const int hbm = 1;
    size_t free = 0, total = 0;

    aclrtGetMemInfo(hbm, &free, &total);
    current_pool().limit_reserved(static_cast<size_t>(fraction * static_cast<double>(total)));
}

void npuSynchronizeDevice()
{
    std::lock_guard<std::recursive_mutex> held(lock);

    current_pool().synchronize();
}

} // namespace c10_npu

/*
 * One block for each stream, which only grows. The new layout reports each use, and also growth and
 * release; the old one reports only those two. Like the real pool, it is for one thread.
 */
#include "internal.h"

#include <cstdlib>
#include <map>

namespace
{

struct Workspace {
    int device;
    uintptr_t stream;
    void *address;
    size_t size;
    uint64_t epoch;
};

std::map<std::pair<int, uintptr_t>, Workspace> workspaces;

__attribute__((always_inline)) inline void report_workspace(usage_kind kind, const Workspace &block)
{
    Totals totals = figures[WORKSPACE][block.device].totals;

#ifdef OLD_LAYOUT
    totals = {totals.reserved, 0, 0};
#endif
    report(WORKSPACE, kind, block.device, reinterpret_cast<uintptr_t>(block.address), block.size,
           totals, block.stream);
}

void count(usage_kind kind, Workspace &block)
{
    Figures &own = figures[WORKSPACE][block.device];
    auto size = static_cast<int64_t>(block.size);

    if (kind == USAGE_MALLOC)
        block.epoch = count_allocation(own, block.size, 0);
    else
        count_free(own, block.epoch, block.size, 0);
    own.totals.active = own.totals.allocated += kind == USAGE_MALLOC ? size : -size;
}

void release(Workspace &block)
{
    if (!block.address)
        return;
    if (aclrtFree(block.address))
        abort();
    figures[WORKSPACE][block.device].totals.reserved -= static_cast<int64_t>(block.size);
#ifdef OLD_LAYOUT
    count(USAGE_FREE, block);
#endif
    report_workspace(USAGE_FREE, block);
    block.address = nullptr;
    block.size = 0;
}

bool grow(Workspace &block, size_t size)
{
    void *address;

    release(block);
    if (aclrtMallocAlign32(&address, size, ACL_MEM_MALLOC_HUGE_ONLY))
        return false;
    block.address = address;
    block.size = size;
    figures[WORKSPACE][block.device].totals.reserved += static_cast<int64_t>(size);
#ifdef OLD_LAYOUT
    count(USAGE_MALLOC, block);
#endif
    report_workspace(USAGE_MALLOC, block);
    return true;
}

void end_use([[maybe_unused]] void *context)
{
#ifndef OLD_LAYOUT
    count(USAGE_FREE, *static_cast<Workspace *>(context));
    report_workspace(USAGE_FREE, *static_cast<Workspace *>(context));
#endif
}

} // namespace

void empty_workspaces()
{
    for (auto &entry : workspaces)
        release(entry.second);
}

c10::DataPtr c10_npu::NPUWorkspaceAllocator::malloc_with_stream(size_t size, uintptr_t stream)
{
    Workspace &block = workspaces[{current_device, stream}];
    size_t needed = round_up(size + PADDING, 2 * MIB);

    block.device = current_device;
    block.stream = stream;
    if (block.size < needed && !grow(block, needed)) {
        NPUCachingAllocator::emptyCache();
        if (!grow(block, needed))
            throw_out_of_memory("NPUWorkspaceAllocator tried", size, current_device);
    }
#ifndef OLD_LAYOUT
    count(USAGE_MALLOC, block);
    report_workspace(USAGE_MALLOC, block);
#endif
    return {block.address, {&block, end_use}, DEVICE_TYPE_NPU, static_cast<int8_t>(current_device)};
}

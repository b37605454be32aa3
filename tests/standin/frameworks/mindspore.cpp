#include "mindspore.h"

#include <numeric>
#include <set>
#include <stdexcept>

extern "C" {
#include "../include/acl.h"
}

using mindspore::device::AbstractDynamicMemPool;
using mindspore::device::DeviceMemPtr;

static const size_t ALIGNMENT = 512;

AbstractDynamicMemPool::~AbstractDynamicMemPool() = default;

DeviceMemPtr AbstractDynamicMemPool::AllocMemBuf(size_t size)
{
    void *made;

    if (!segment && !aclrtMallocAlign32(&made, SEGMENT_SIZE, ACL_MEM_MALLOC_HUGE_FIRST))
        segment = static_cast<char *>(made);
    char *start = segment;
    for (const auto &[address, used] : blocks) {
        if (static_cast<size_t>(address - start) >= size)
            break;
        start = address + used;
    }
    if (!segment || static_cast<size_t>(segment + SEGMENT_SIZE - start) < size)
        return nullptr;
    blocks[start] = size;
    return start;
}

DeviceMemPtr AbstractDynamicMemPool::AllocTensorMem(size_t size, bool, bool, uint32_t stream)
{
    if (stream)
        throw std::runtime_error("Sync all streams failed.");
    return AllocMemBuf(size ? (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT);
}

std::vector<DeviceMemPtr>
AbstractDynamicMemPool::AllocContinuousTensorMem(const std::vector<size_t> &sizes, uint32_t stream)
{
    size_t sum = std::accumulate(sizes.begin(), sizes.end(), size_t{0});
    auto *next =
        static_cast<char *>(AbstractDynamicMemPool::AllocTensorMem(sum, false, false, stream));
    std::vector<DeviceMemPtr> parts;

    for (size_t i = 0; next && i < sizes.size(); next += sizes[i++]) {
        parts.push_back(next);
        if (sizes.size() > 1)
            blocks[next] = sizes[i];
    }
    return parts;
}

void AbstractDynamicMemPool::FreeTensorMem(const DeviceMemPtr &address)
{
    DoFreeTensorMem(address);
}

bool AbstractDynamicMemPool::DoFreeTensorMem(const DeviceMemPtr &address)
{
    return blocks.erase(static_cast<char *>(address));
}

/* Makes a block start at this address, if one holds it. */
void AbstractDynamicMemPool::cut(char *address)
{
    auto &[start, size] = *std::prev(blocks.upper_bound(address));
    size_t head = static_cast<size_t>(address - start);

    if (head && head < size) {
        blocks[address] = size - head;
        size = head;
    }
}

void AbstractDynamicMemPool::FreePartTensorMems(const std::vector<DeviceMemPtr> &freed,
                                                const std::vector<DeviceMemPtr> &kept,
                                                const std::vector<size_t> &kept_sizes)
{
    std::map<char *, size_t> wholes;
    std::set<DeviceMemPtr> offcuts;

    for (DeviceMemPtr address : freed)
        wholes.insert(*blocks.find(static_cast<char *>(address)));
    for (size_t i = 0; i < kept.size(); i++) {
        cut(static_cast<char *>(kept[i]));
        cut(static_cast<char *>(kept[i]) + kept_sizes[i]);
    }
    for (const auto &[start, size] : wholes)
        for (auto piece = blocks.find(start); piece != blocks.lower_bound(start + size); ++piece)
            offcuts.insert(piece->first);
    for (DeviceMemPtr address : kept)
        offcuts.erase(address);
    for (DeviceMemPtr address : offcuts)
        AbstractDynamicMemPool::DoFreeTensorMem(address);
}

#include "device_pool.h"

#include <cstdlib>
#include <cstring>
#include <tuple>

namespace
{

constexpr size_t MIN_BLOCK = 512, LARGEST_SMALL = MIB, SMALL_SEGMENT = 2 * MIB;
constexpr size_t LARGE_SEGMENT = 20 * MIB, LEAST_WITH_OWN_SEGMENT = 10 * MIB;
constexpr size_t EXPANDABLE_RANGE = size_t{64} << 30;

bool frees_muted;

size_t segment_size(size_t size)
{
    if (size <= LARGEST_SMALL)
        return SMALL_SEGMENT;
    return size < LEAST_WITH_OWN_SEGMENT ? LARGE_SEGMENT : round_up(size, 2 * MIB);
}

void *piece_address(const ExpandableSegment &segment, size_t index)
{
    return reinterpret_cast<void *>(segment.base + index * segment.piece_size);
}

void absorb_next(Block *block)
{
    Block *next = block->next;

    block->size += next->size;
    block->next = next->next;
    if (block->next)
        block->next->previous = block;
    else if (block->expandable)
        block->expandable->last = block;
    delete next;
}

} // namespace

void standin_mute_frees()
{
    frees_muted = true;
}

bool BestFitFirst::operator()(const Block *left, const Block *right) const
{
    return std::tie(left->small, left->stream, left->size, left->address) <
           std::tie(right->small, right->stream, right->size, right->address);
}

DevicePool::DevicePool(int user_device) : device(user_device), own(figures[CACHING][user_device])
{
    const char *settings = getenv("PYTORCH_NPU_ALLOC_CONF");

    expandable = settings && strstr(settings, "expandable_segments:True");
}

Block *DevicePool::take_cached(const Block &wanted)
{
    auto found = cache.lower_bound(const_cast<Block *>(&wanted));

    if (found == cache.end() || (*found)->small != wanted.small ||
        (*found)->stream != wanted.stream)
        return nullptr;
    Block *block = *found;
    cache.erase(found);
    return block;
}

bool DevicePool::map_piece(ExpandableSegment &segment)
{
    const uint32_t on_device = 1;
    aclrtPhysicalMemProp properties = {};
    void *handle;

    properties.location_id = device;
    properties.location_type = on_device;
    if (aclrtMallocPhysical(&handle, segment.piece_size, &properties, 0))
        return false;
    if (aclrtMapMem(piece_address(segment, segment.handles.size()), segment.piece_size, 0, handle,
                    0))
        abort();
    segment.handles.push_back(handle);
    own.totals.reserved += static_cast<int64_t>(segment.piece_size);
    return true;
}

void DevicePool::unmap_to(ExpandableSegment &segment, size_t pieces)
{
    for (; segment.handles.size() > pieces; segment.handles.pop_back()) {
        if (aclrtUnmapMem(piece_address(segment, segment.handles.size() - 1)) ||
            aclrtFreePhysical(segment.handles.back()))
            abort();
        own.totals.reserved -= static_cast<int64_t>(segment.piece_size);
    }
}

Block *DevicePool::expand(const Block &wanted)
{
    size_t piece_size = wanted.small ? SMALL_SEGMENT : LARGE_SEGMENT;
    ExpandableSegment *segment = nullptr;

    for (auto &known : expandables)
        if (known->stream == wanted.stream && known->piece_size == piece_size)
            segment = known.get();
    if (!segment) {
        void *base;
        if (aclrtReserveMemAddress(&base, EXPANDABLE_RANGE, 0, nullptr, 0))
            abort();
        segment =
            new ExpandableSegment{wanted.stream, reinterpret_cast<uintptr_t>(base), piece_size};
        expandables.emplace_back(segment);
    }

    Block *last = segment->last;
    size_t had = segment->handles.size();
    size_t added = round_up(wanted.size - (last && last->cached ? last->size : 0), piece_size);
    if (had * piece_size + added > EXPANDABLE_RANGE)
        return nullptr;
    while (segment->handles.size() < had + added / piece_size) {
        if (!map_piece(*segment)) {
            unmap_to(*segment, had);
            return nullptr;
        }
    }
    if (last && last->cached) {
        cache.erase(last);
        last->size += added;
        return last;
    }
    segment->last = new Block{device, wanted.small, wanted.stream, segment->base + had * piece_size,
                              added,  segment,      last};
    if (last)
        last->next = segment->last;
    return segment->last;
}

Block *DevicePool::add_segment(const Block &wanted)
{
    size_t size = segment_size(wanted.size);
    void *address;

    if (own.totals.reserved + size > limit)
        return nullptr;
    if (expandable)
        return expand(wanted);
    if (aclrtMallocAlign32(&address, size, ACL_MEM_MALLOC_HUGE_FIRST))
        return nullptr;
    own.totals.reserved += static_cast<int64_t>(size);
    return new Block{device, wanted.small, wanted.stream, reinterpret_cast<uintptr_t>(address),
                     size};
}

void DevicePool::split(Block *block, size_t size)
{
    size_t left = block->size - size;

    if (block->small || expandable ? left < MIN_BLOCK : left <= LARGEST_SMALL)
        return;
    auto *rest = new Block{device, block->small,      block->stream, block->address + size,
                           left,   block->expandable, block,         block->next,
                           true};
    if (rest->next)
        rest->next->previous = rest;
    else if (rest->expandable)
        rest->expandable->last = rest;
    block->next = rest;
    block->size = size;
    cache.insert(rest);
}

Block *DevicePool::malloc(size_t requested)
{
    size_t size = round_up(requested + PADDING, MIN_BLOCK);
    const Block wanted = {device, size <= LARGEST_SMALL, current_stream, 0, size};

    reclaim_finished();
    Block *block = take_cached(wanted);
    if (!block)
        block = add_segment(wanted);
    /* The second try is after giving back this pool's segments, the third the workspaces too. */
    for (int retry = 0; !block && retry < 2; retry++) {
        if (retry)
            empty_workspaces();
        empty_cache();
        block = add_segment(wanted);
    }
    if (!block)
        throw_out_of_memory("Tried", segment_size(size), device);

    split(block, size);
    block->cached = block->used_elsewhere = false;
    block->requested = requested;
    block->epoch = count_allocation(own, block->size, requested);
    own.totals.allocated += static_cast<int64_t>(block->size);
    own.totals.active += static_cast<int64_t>(block->size);
    LOG_DEBUG("PTA CachingAllocator malloc: malloc = %zu", block->size);
    report(CACHING, USAGE_MALLOC, device, block->address, block->size, own.totals, block->stream);
    return block;
}

void DevicePool::make_reusable(Block *block)
{
    const Block was = *block;

    if (block->next && block->next->cached) {
        cache.erase(block->next);
        absorb_next(block);
    }
    if (block->previous && block->previous->cached) {
        block = block->previous;
        cache.erase(block);
        absorb_next(block);
    }
    block->cached = true;
    cache.insert(block);
    own.totals.active -= static_cast<int64_t>(was.size);
    if (!frees_muted)
        report(CACHING, USAGE_BLOCK_FREE, device, was.address, was.size, own.totals, was.stream);
}

void DevicePool::free(Block *block)
{
    const Block was = *block;

    count_free(own, was.epoch, was.size, was.requested);
    own.totals.allocated -= static_cast<int64_t>(was.size);
    if (was.used_elsewhere)
        awaiting.push_back(block);
    else
        make_reusable(block);
    LOG_DEBUG("PTA CachingAllocator free: free = %zu", was.size);
    if (!frees_muted)
        report(CACHING, USAGE_FREE, device, was.address, was.size, own.totals, was.stream);
}

void DevicePool::limit_reserved(size_t bytes)
{
    limit = bytes;
}

void DevicePool::synchronize()
{
    finished.insert(finished.end(), awaiting.begin(), awaiting.end());
    awaiting.clear();
}

void DevicePool::reclaim_finished()
{
    for (Block *block : finished)
        make_reusable(block);
    finished.clear();
}

/* Unmaps the whole pieces under a segment's last block. The real pool also makes holes. */
void DevicePool::shrink(Block *block)
{
    ExpandableSegment &segment = *block->expandable;
    size_t kept = round_up(block->address - segment.base, segment.piece_size);

    unmap_to(segment, kept / segment.piece_size);
    block->size = segment.base + kept - block->address;
    if (block->size) {
        cache.insert(block);
        return;
    }
    segment.last = block->previous;
    if (segment.last)
        segment.last->next = nullptr;
    delete block;
}

void DevicePool::empty_cache()
{
    synchronize();
    reclaim_finished();
    for (Block *block : std::vector<Block *>(cache.begin(), cache.end())) {
        if (block->next || (block->previous && !block->expandable))
            continue;
        cache.erase(block);
        if (block->expandable) {
            shrink(block);
            continue;
        }
        if (aclrtFree(reinterpret_cast<void *>(block->address)))
            abort();
        own.totals.reserved -= static_cast<int64_t>(block->size);
        delete block;
    }
}

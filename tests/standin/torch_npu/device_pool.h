/* The caching pool of one device. Its caller holds the lock. */
#pragma once

#include "internal.h"

#include <set>
#include <vector>

/* Addresses that are reserved once, and mapped piece by piece from their start. */
struct ExpandableSegment {
    uintptr_t stream, base;
    size_t piece_size;
    std::vector<void *> handles;
    struct Block *last;
};

struct Block {
    int device;
    bool small;
    uintptr_t stream, address;
    size_t size;
    ExpandableSegment *expandable;
    Block *previous, *next; /* its neighbours in the segment */
    bool cached, used_elsewhere;
    size_t requested;
    uint64_t epoch;
};

struct BestFitFirst {
    bool operator()(const Block *left, const Block *right) const;
};

class DevicePool
{
  public:
    explicit DevicePool(int user_device);
    /* Throws if no segment can be had. */
    Block *malloc(size_t requested);
    void free(Block *block);
    void synchronize();
    void empty_cache();
    void limit_reserved(size_t bytes);

  private:
    Block *take_cached(const Block &wanted);
    Block *add_segment(const Block &wanted);
    Block *expand(const Block &wanted);
    bool map_piece(ExpandableSegment &segment);
    void unmap_to(ExpandableSegment &segment, size_t pieces);
    void shrink(Block *block);
    void split(Block *block, size_t size);
    void make_reusable(Block *block);
    void reclaim_finished();

    int device;
    bool expandable;
    size_t limit = SIZE_MAX;
    Figures &own;
    std::set<Block *, BestFitFirst> cache;
    std::vector<Block *> awaiting, finished;
    std::vector<std::unique_ptr<ExpandableSegment>> expandables;
};

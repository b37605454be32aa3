/*
 * Hands out addresses. Those of a device cannot be read by the CPU and are the same in every
 * process. The address freed last is the first to be used again.
 */
#include "../include/standin.h"
#include "internal.h"

#include <stdlib.h>

#define DEVICE_BASE 0x100000000000ULL
#define DEVICE_RANGE (1ULL << 40)
#define CAPACITY (32ULL << 30)
#define MIN_SIZE_CLASS 9
#define SIZE_CLASSES 64
#define BUCKETS 4093

struct device {
    uint64_t used_bytes, used_range;
    struct block *spare[SIZE_CLASSES];
};

static struct device devices[HOST + 1];
static struct block *live[BUCKETS];
static uint64_t device_capacity = CAPACITY;

void standin_set_device_capacity(uint64_t bytes)
{
    device_capacity = bytes;
}

uint64_t heap_capacity(unsigned device)
{
    return device == HOST ? CAPACITY : device_capacity;
}

uint64_t heap_room(unsigned device)
{
    uint64_t used = devices[device].used_bytes;

    return used < heap_capacity(device) ? heap_capacity(device) - used : 0;
}

static unsigned size_class_of(uint64_t size)
{
    unsigned size_class = MIN_SIZE_CLASS;

    while (1ULL << size_class < size)
        size_class++;
    return size_class;
}

static struct block *new_block(unsigned device, unsigned size_class)
{
    struct block *block = malloc(sizeof(*block));
    uint64_t span = 1ULL << size_class;

    if (!block)
        abort();
    *block = (struct block){.device = device, .size_class = size_class};
    if (device == HOST) {
        block->address = (uintptr_t)aligned_alloc(1U << MIN_SIZE_CLASS, span);
        if (!block->address)
            abort();
    } else {
        block->address = DEVICE_BASE + device * DEVICE_RANGE + devices[device].used_range;
        devices[device].used_range += span;
    }
    return block;
}

/* The link that points to the live block at `address`, or else ends its chain. */
static struct block **link_to(uintptr_t address)
{
    struct block **link = &live[address % BUCKETS];

    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

struct block *heap_take(unsigned device, uint64_t size)
{
    if (size > heap_room(device))
        return NULL;

    unsigned size_class = size_class_of(size);
    struct block *block = devices[device].spare[size_class];
    if (block)
        devices[device].spare[size_class] = block->next;
    else
        block = new_block(device, size_class);
    block->size = size;
    block->next = NULL;
    *link_to(block->address) = block;
    devices[device].used_bytes += size;
    return block;
}

struct block *heap_find(uintptr_t address)
{
    return *link_to(address);
}

void heap_give_back(struct block *block)
{
    struct device *device = &devices[block->device];

    *link_to(block->address) = block->next;
    device->used_bytes -= block->size;
    block->next = device->spare[block->size_class];
    device->spare[block->size_class] = block;
}

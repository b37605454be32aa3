/* The stream-ordered pool: slots of one block, which the runtime allocates for itself. */
#include "chip.h"

#include <pthread.h>

#define SLOT_BYTES (1U << 20)
#define SLOTS 16

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *backing;
static uint32_t taken;

static int take_slot(void **pointer, uint64_t size)
{
    unsigned slot = (unsigned)__builtin_ctz(~taken);
    void *block = backing;

    if (size > SLOT_BYTES || slot == SLOTS)
        return RT_OUT_OF_MEMORY;
    if (!block &&
        chip_allocate(&block, (uint64_t)SLOTS * SLOT_BYTES, RT_MEMORY_HUGE_FIRST, MODULE_RUNTIME))
        return RT_OUT_OF_MEMORY;
    backing = block;
    taken |= 1U << slot;
    *pointer = (char *)backing + (size_t)slot * SLOT_BYTES;
    return RT_OK;
}

int chip_pool_allocate(void **pointer, uint64_t size)
{
    pthread_mutex_lock(&lock);
    int status = take_slot(pointer, size);
    pthread_mutex_unlock(&lock);
    return status;
}

int chip_pool_release(void *pointer)
{
    pthread_mutex_lock(&lock);
    uintptr_t slot = ((uintptr_t)pointer - (uintptr_t)backing) / SLOT_BYTES;
    uint32_t bit = slot < SLOTS ? taken & 1U << slot : 0;
    taken &= ~bit;
    pthread_mutex_unlock(&lock);
    return bit ? RT_OK : RT_INVALID_PARAMETER;
}

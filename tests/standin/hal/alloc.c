/* What halMemAlloc and halMemFree do, and the failures that a workload can ask for. */
#include "../include/standin.h"
#include "internal.h"

static bool huge_pages_available = true;
static __thread bool fail_next_free;
static __thread void (*next_visitor)(void);

void standin_set_huge_pages_available(bool available)
{
    huge_pages_available = available;
}

void standin_fail_next_free(void)
{
    fail_next_free = true;
}

void standin_visit_next_call(void (*visitor)(void))
{
    next_visitor = visitor;
}

bool hal_must_fail_free(void)
{
    bool must = fail_next_free;

    fail_next_free = false;
    return must;
}

void hal_admit_visitor(void)
{
    void (*visitor)(void) = next_visitor;

    next_visitor = NULL;
    if (visitor)
        visitor();
}

int halMemAllocInner(void **pointer, uint64_t size, uint64_t flag)
{
    unsigned space = flag >> HAL_FLAG_SPACE_SHIFT & 0xf;
    bool on_host = space == HAL_SPACE_HOST || space == HAL_SPACE_HOST_UVA;
    bool large_pages = flag & (HAL_FLAG_HUGE_PAGE | HAL_FLAG_GIANT_PAGE);
    unsigned device = on_host ? HOST : flag & HAL_FLAG_DEVICE_MASK;

    hal_admit_visitor();
    *pointer = RUBBISH;
    if (!on_host && device >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;

    hal_lock();
    struct block *block = large_pages && !huge_pages_available ? NULL : heap_take(device, size);
    if (block) {
        books_count_allocation(block);
        *pointer = (void *)block->address;
    } else {
        books_count_failed_allocation(device);
    }
    hal_unlock();
    return block ? HAL_OK : HAL_OUT_OF_MEMORY;
}

int halMemFreeInner(void *pointer)
{
    int status = HAL_OK;

    hal_admit_visitor();
    hal_lock();
    struct block *block = heap_find((uintptr_t)pointer);
    if (!block) {
        status = HAL_INVALID_VALUE;
    } else if (fail_next_free) {
        books_count_failed_free(block);
        status = HAL_BUSY;
    } else {
        books_count_free(block);
        heap_give_back(block);
    }
    hal_unlock();
    fail_next_free = false;
    return status;
}

int halMemGetInfo(uint32_t device, uint32_t type, struct MemInfo *info)
{
    if (device >= HAL_DEVICES)
        return HAL_INVALID_DEVICE;
    unsigned asked = type == HAL_INFO_HBM ? device : HOST;

    hal_lock();
    /* Huge pages are reported apart from the others. */
    uint64_t total = heap_capacity(asked), free = heap_room(asked);
    *info = (struct MemInfo){total - total / 4, free - free / 4, total / 4, free / 4};
    hal_unlock();
    return HAL_OK;
}

/* Memory that exists already: the job's own, which it pins, and that of other processes. */
#include "internal.h"

#include <stdlib.h>

#define IPC_BASE 0x1c0000000000ULL
#define IPC_SPAN (1ULL << 30)

struct registration {
    struct block block;
    bool counted; /* the books do not have its bytes already */
    unsigned holders;
    struct registration *next;
};

static struct registration *registrations;
static uint64_t open_ipc_slots;

static struct registration **link_to(const void *pointer)
{
    struct registration **link = &registrations;

    while (*link && (*link)->block.address != (uintptr_t)pointer)
        link = &(*link)->next;
    return link;
}

int halHostRegister(void *pointer, uint64_t size, uint32_t flag, uint32_t device, void **mapped)
{
    if (device >= HAL_DEVICES || !size)
        return HAL_INVALID_VALUE;

    hal_lock();
    struct registration **link = link_to(pointer);
    if (!*link) {
        *link = calloc(1, sizeof(**link));
        if (!*link)
            abort();
        (*link)->block =
            (struct block){.address = (uintptr_t)pointer, .size = size, .device = HOST};
        (*link)->counted = flag != HAL_REGISTER_DEVICE_MEMORY && !heap_find((uintptr_t)pointer);
        if ((*link)->counted)
            books_count_allocation(&(*link)->block);
    }
    (*link)->holders++;
    hal_unlock();
    *mapped = pointer;
    return HAL_OK;
}

int halHostUnregister(void *pointer, uint32_t device)
{
    bool refused = hal_must_fail_free();

    hal_lock();
    struct registration **link = link_to(pointer), *found = device < HAL_DEVICES ? *link : NULL;
    int status = !found ? HAL_INVALID_VALUE : refused ? HAL_BUSY : HAL_OK;
    if (found && refused && found->counted)
        books_count_failed_free(&found->block);
    if (status == HAL_OK && !--found->holders) {
        if (found->counted)
            books_count_free(&found->block);
        *link = found->next;
        free(found);
    }
    hal_unlock();
    return status;
}

int halShmemOpenHandleByDevId(uint32_t device, const char *name, uint64_t *address)
{
    *address = (uintptr_t)RUBBISH;
    if (device >= HAL_DEVICES || !*name)
        return HAL_INVALID_VALUE;

    hal_lock();
    unsigned slot = (unsigned)__builtin_ctzll(~open_ipc_slots);
    open_ipc_slots |= 1ULL << slot;
    hal_unlock();
    *address = IPC_BASE + slot * IPC_SPAN;
    return HAL_OK;
}

/* One version of a function jumps to another. */
int halShmemOpenHandle(const char *name, uint64_t *address)
{
    return halShmemOpenHandleByDevId(0, name, address);
}

int halShmemCloseHandle(uint64_t address)
{
    uint64_t slot = (address - IPC_BASE) / IPC_SPAN, bit = slot < 64 ? 1ULL << slot : 0;

    hal_lock();
    bool was_open = open_ipc_slots & bit;
    open_ipc_slots &= ~bit;
    hal_unlock();
    return was_open ? HAL_OK : HAL_INVALID_VALUE;
}

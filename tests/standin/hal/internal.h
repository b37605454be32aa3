/* What the HAL's files share. */
#pragma once

#include "../include/hal.h"

#include <stdbool.h>

/* Host memory is treated as one more device. */
#define HOST HAL_DEVICES

/* Plausible enough that a tracer which ignores the status would book it. */
#define RUBBISH ((void *)0x100000dead00)

struct block {
    uintptr_t address;
    uint64_t size;
    unsigned device, size_class;
    unsigned epoch; /* of the counts, when it was allocated */
    struct block *next;
};

#pragma GCC visibility push(hidden)

void hal_admit_visitor(void);
/* True once, after standin_fail_next_free. */
bool hal_must_fail_free(void);

/* All that follows these two needs the lock. */
void hal_lock(void);
void hal_unlock(void);

/* The handle that is mapped at `pointer`, with one more holder. Else NULL. */
drv_mem_handle_t *physical_retain(const void *pointer);

uint64_t heap_capacity(unsigned device);
uint64_t heap_room(unsigned device);
/* NULL if the device is full. */
struct block *heap_take(unsigned device, uint64_t size);
/* NULL if no live block starts at `address`. */
struct block *heap_find(uintptr_t address);
void heap_give_back(struct block *block);

void books_count_allocation(struct block *block);
void books_count_free(const struct block *block);
void books_count_failed_allocation(unsigned device);
void books_count_failed_free(const struct block *block);

#pragma GCC visibility pop

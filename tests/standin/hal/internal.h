/* What the HAL's files share. All of it needs the lock. */
#pragma once

#include "../include/hal.h"

#include <stdbool.h>

/* Host memory is treated as one more device. */
#define HOST HAL_DEVICES

struct block {
    uintptr_t address;
    uint64_t size;
    unsigned device, size_class;
    unsigned epoch; /* of the counts, when it was allocated */
    struct block *next;
};

#pragma GCC visibility push(hidden)

void hal_lock(void);
void hal_unlock(void);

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

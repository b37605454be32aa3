/* A hash map from 64-bit keys to values stored in place. Adding or removing a key moves values. */
#pragma once

#include "base/util.h"

struct map {
    size_t slot_words; /* the key, then the value */
    size_t count, capacity;
    uint64_t *slots;
    bool *used;
};

#define MAP_OF(type) ((struct map){.slot_words = 1 + (sizeof(type) + 7) / 8})

void *map_find(const struct map *map, uint64_t key);
/* Finds the key's value, or adds it as zeroes. NULL when memory runs out. */
void *map_ensure(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
/* Empties the map and releases its memory. It can be used again. */
void map_clear(struct map *map);

/* The first value when `value` is NULL, else the one after it, in no useful order. */
void *map_next(const struct map *map, const void *value);

#define map_for_each(value, map)                                                                   \
    for ((value) = map_next(map, NULL); (value); (value) = map_next(map, value))

static inline uint64_t map_key_of(const void *value)
{
    return ((const uint64_t *)value)[-1];
}

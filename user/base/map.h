/* A hash map from 64-bit keys to values stored in place. Adding a key moves values. */
#pragma once

#include "base/util.h"

struct map_bucket {
    uint32_t hash;
    uint32_t slot; /* 1 + its index, or 0 in an empty bucket */
};

/* Only the small buckets are sparse, so large values waste no room and new ones stay in cache. */
struct map {
    size_t slot_words; /* the key, then the value */
    size_t count, capacity;
    uint64_t *slots;
    struct map_bucket *buckets; /* twice the capacity */
    bool *used;                 /* by slot */
    uint32_t touched;           /* how many slots have ever been used */
    uint32_t vacant;            /* as in a bucket; a vacant slot's key is the next one */
};

#define MAP_OF(type) ((struct map){.slot_words = 1 + (sizeof(type) + 7) / 8})
#define MAP_OF_KEYS ((struct map){.slot_words = 1})

/* Keys are mostly aligned addresses, so every bit must reach the low ones. */
static inline uint32_t map_hash(uint64_t key)
{
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15;

    return (uint32_t)(product >> 64) ^ (uint32_t)((uint64_t)product >> 32);
}

static inline uint64_t *map_slot(const struct map *map, uint32_t slot)
{
    return map->slots + (slot - 1) * map->slot_words;
}

/* Where the key is, or where it would go. The map must have some capacity. */
static inline struct map_bucket *map_locate(const struct map *map, uint64_t key)
{
    size_t mask = 2 * map->capacity - 1;
    uint32_t hash = map_hash(key);

    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        struct map_bucket *bucket = &map->buckets[index];

        if (!bucket->slot || (bucket->hash == hash && *map_slot(map, bucket->slot) == key))
            return bucket;
    }
}

static inline void *map_find(const struct map *map, uint64_t key)
{
    uint32_t slot = map->count ? map_locate(map, key)->slot : 0;

    return slot ? map_slot(map, slot) + 1 : NULL;
}

/* The key must be new. */
void *map_add(struct map *map, uint64_t key);

/* Finds the key's value, or adds it as zeroes. NULL when memory runs out. */
static inline void *map_ensure(struct map *map, uint64_t key)
{
    return map_find(map, key) ?: map_add(map, key);
}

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

#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static uint64_t *slot_at(const struct map *map, size_t index)
{
    return map->slots + index * map->slot_words;
}

/* Keys are mostly aligned addresses, so every bit must reach the low ones. */
static size_t home_of(const struct map *map, uint64_t key)
{
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15;

    return ((uint64_t)product ^ (uint64_t)(product >> 64)) & (map->capacity - 1);
}

/* Where the key is, or where it would go. */
static size_t locate(const struct map *map, uint64_t key)
{
    size_t index = home_of(map, key);

    while (map->used[index] && *slot_at(map, index) != key)
        index = (index + 1) & (map->capacity - 1);
    return index;
}

static int grow(struct map *map)
{
    struct map old = *map;
    size_t capacity = MAX(8, old.capacity * 2), slot_size = old.slot_words * sizeof(uint64_t);
    uint64_t *slots = calloc(capacity, slot_size + sizeof(bool));

    if (!slots)
        return fail_no_memory();
    map->capacity = capacity;
    map->slots = slots;
    map->used = (bool *)slot_at(map, capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        if (!old.used[i])
            continue;
        size_t index = locate(map, *slot_at(&old, i));
        memcpy(slot_at(map, index), slot_at(&old, i), slot_size);
        map->used[index] = true;
    }
    free(old.slots);
    return 0;
}

void *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    size_t index = locate(map, key);
    return map->used[index] ? slot_at(map, index) + 1 : NULL;
}

void *map_ensure(struct map *map, uint64_t key)
{
    if (map->count * 4 >= map->capacity * 3 && grow(map))
        return NULL;

    size_t index = locate(map, key);
    uint64_t *slot = slot_at(map, index);
    if (!map->used[index]) {
        memset(slot, 0, map->slot_words * sizeof(uint64_t));
        *slot = key;
        map->used[index] = true;
        map->count++;
    }
    return slot + 1;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map->count)
        return;
    size_t mask = map->capacity - 1, hole = locate(map, key);
    if (!map->used[hole])
        return;

    /* Later slots move up, so that churn leaves no tombstones to slow look-ups down. */
    for (size_t next = (hole + 1) & mask; map->used[next]; next = (next + 1) & mask) {
        size_t displacement = (next - home_of(map, *slot_at(map, next))) & mask;
        if (displacement >= ((next - hole) & mask)) {
            memcpy(slot_at(map, hole), slot_at(map, next), map->slot_words * sizeof(uint64_t));
            hole = next;
        }
    }
    map->used[hole] = false;
    map->count--;
}

void map_clear(struct map *map)
{
    free(map->slots);
    *map = (struct map){.slot_words = map->slot_words};
}

void *map_next(const struct map *map, const void *value)
{
    size_t index =
        value ? (size_t)((const uint64_t *)value - 1 - map->slots) / map->slot_words + 1 : 0;

    for (; index < map->capacity; index++)
        if (map->used[index])
            return slot_at(map, index) + 1;
    return NULL;
}

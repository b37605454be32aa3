#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CAPACITY (UINT32_C(1) << 31) /* a hash must reach every bucket */

static void place(struct map *map, struct map_bucket bucket)
{
    size_t mask = 2 * map->capacity - 1, index = bucket.hash & mask;

    while (map->buckets[index].slot)
        index = (index + 1) & mask;
    map->buckets[index] = bucket;
}

/* Only a full map grows, so all of its slots are used. */
static int grow(struct map *map)
{
    size_t capacity = MAX(8, 2 * map->capacity);
    uint64_t *slots = capacity <= MAX_CAPACITY
                          ? reallocarray(map->slots, capacity, map->slot_words * sizeof(*slots))
                          : NULL;

    if (!slots)
        return fail_no_memory();
    map->slots = slots;
    struct map_bucket *old = map->buckets;
    struct map_bucket *buckets = calloc(capacity, 2 * sizeof(*buckets) + sizeof(bool));
    if (!buckets)
        return fail_no_memory();
    map->capacity = capacity;
    map->buckets = buckets;
    map->used = memset(buckets + 2 * capacity, true, map->count);
    for (size_t i = 0; i < 2 * map->count; i++)
        if (old[i].slot)
            place(map, old[i]);
    free(old);
    return 0;
}

void *map_add(struct map *map, uint64_t key)
{
    if (map->count == map->capacity && grow(map))
        return NULL;

    uint32_t slot = map->vacant ?: ++map->touched;
    uint64_t *words = map_slot(map, slot);
    if (map->vacant)
        map->vacant = (uint32_t)words[0];
    place(map, (struct map_bucket){map_hash(key), slot});
    map->used[slot - 1] = true;
    map->count++;
    words[0] = key;
    return memset(words + 1, 0, (map->slot_words - 1) * sizeof(*words));
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map->count)
        return;
    struct map_bucket *buckets = map->buckets;
    size_t mask = 2 * map->capacity - 1, hole = (size_t)(map_locate(map, key) - buckets);
    uint32_t slot = buckets[hole].slot;
    if (!slot)
        return;
    *map_slot(map, slot) = map->vacant;
    map->vacant = slot;
    map->used[slot - 1] = false;
    map->count--;

    /* Later buckets move up, so that churn leaves no tombstones to slow look-ups down. */
    for (size_t next = (hole + 1) & mask; buckets[next].slot; next = (next + 1) & mask) {
        if (((next - buckets[next].hash) & mask) >= ((next - hole) & mask)) {
            buckets[hole] = buckets[next];
            hole = next;
        }
    }
    buckets[hole].slot = 0;
}

void map_clear(struct map *map)
{
    free(map->slots);
    free(map->buckets);
    *map = (struct map){.slot_words = map->slot_words};
}

void *map_next(const struct map *map, const void *value)
{
    size_t index =
        value ? (size_t)((const uint64_t *)value - 1 - map->slots) / map->slot_words + 1 : 0;

    for (; index < map->touched; index++)
        if (map->used[index])
            return map->slots + index * map->slot_words + 1;
    return NULL;
}

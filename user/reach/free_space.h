/* The words of a process's memory that are known to belong to no block. */
#pragma once

#include "base/map.h"

#define FREE_SPACE_SPAN 65536

struct free_space {
    struct map spans; /* a bit for each word, or NULL if all are free; by address / span */
};

#define NO_FREE_SPACE ((struct free_space){MAP_OF(uint64_t *)})

/* A word that the range covers in part counts as used. Both fail only when memory runs out. */
int free_space_add(struct free_space *space, uint64_t start, uint64_t end);
int free_space_remove(struct free_space *space, uint64_t start, uint64_t end);
bool free_space_has(const struct free_space *space, uint64_t address);
void free_space_clear(struct free_space *space);

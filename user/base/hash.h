/* Keys for maps, built up part by part. They follow the host's byte order, so none is stored. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

static inline uint64_t hash_number(uint64_t number, uint64_t seed)
{
    return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

/* NULL and an empty text differ. */
static inline uint64_t hash_text(const char *text, uint64_t seed)
{
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed) : ~seed;
}

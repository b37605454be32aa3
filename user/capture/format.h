/* The framing of a capture file, which docs/capture-format.md describes. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <xxhash.h>

/* As in PNG, the odd bytes show up a transfer in text mode. */
#define CAPTURE_MAGIC "\x89MSLK\r\n\x1a"

/* A chunk is written once its records pass the first size. No record can take it past the second.
 */
#define CHUNK_TARGET_SIZE (256 << 10)
#define CHUNK_MAX_SIZE (1 << 20)
#define CHUNK_MAX_STORED_SIZE (CHUNK_MAX_SIZE + (CHUNK_MAX_SIZE >> 7))
/*
 * Nor does a chunk unpack to more than this many times its stored size, so what a file can make a
 * reader do is in proportion to it. A writer pads the rare chunk that packs better.
 */
#define CHUNK_MAX_RATIO 32

/* Both headers are little-endian. */
struct file_header {
    char magic[8];
    uint32_t version;
};

struct chunk_header {
    uint32_t stored_size;
    uint32_t size_check; /* tells a damaged size from a file that is cut off */
    uint64_t checksum;
};

/* Both checks are seeded with the chunk's place in the file, so that a missing chunk shows. */
static inline uint32_t chunk_size_check(uint32_t stored_size, uint64_t offset)
{
    uint32_t bytes = htole32(stored_size);

    return (uint32_t)XXH3_64bits_withSeed(&bytes, sizeof(bytes), offset);
}

static inline struct chunk_header chunk_header_for(const void *stored, uint32_t size,
                                                   uint64_t offset)
{
    return (struct chunk_header){
        .stored_size = htole32(size),
        .size_check = htole32(chunk_size_check(size, offset)),
        .checksum = htole64(XXH3_64bits_withSeed(stored, size, offset)),
    };
}

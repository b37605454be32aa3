/* The memory that a process's pools carve their blocks from. */
#pragma once

#include "base/array.h"
#include "base/util.h"

enum segment_kind {
    SEGMENT_BLOCK,    /* a HAL block */
    SEGMENT_MAPPING,  /* a mapped handle; a pool block can span neighbouring ones */
    SEGMENT_DECLARED, /* by VIRTUAL_SEGMENT_ADD */
};

struct segment {
    uint64_t address, size;
    enum segment_kind kind;
    struct book *pool;
    struct site *site; /* of the HAL block or handle, or NULL */
    bool is_guess;     /* it was declared, and no block has yet shown whose it is */
};

/* In order of address. They do not overlap. */
typedef ARRAY(struct segment) segment_list;

/* The index of the first one that ends after the address, or the count. */
size_t segments_from(const segment_list *segments, uint64_t address);
/* The one that holds the address, or NULL. */
const struct segment *segment_at(const segment_list *segments, uint64_t address);

/* It must overlap no other. */
int segments_insert(segment_list *segments, struct segment segment);
/* Takes a range out of any that it overlaps, and shows each part that goes. */
int segments_cut(segment_list *segments, uint64_t address, uint64_t size,
                 void (*gone)(const struct segment *part));

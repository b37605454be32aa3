/* The two parts of a PyTorch memory snapshot, for one book. */
#pragma once

#include "analysis/summary.h"
#include "output/pickler.h"

struct held_block {
    uint64_t address, size, requested;
    uint32_t stack;
};

/* A book as the capture ends. Both lists are in order of address. */
struct final_state {
    const struct book *book;
    segment_list segments; /* only their addresses, sizes and kinds are valid */
    ARRAY(struct held_block) blocks;
};

/* Writes the list of a device's actions, and fills in the state whose `book` is given. */
int snapshot_write_history(struct pickler *pickler, const struct summary *summary,
                           struct final_state *state, struct progress *progress);
/* Writes items of the list of segments. */
void snapshot_write_segments(struct pickler *pickler, const struct summary *summary,
                             const struct final_state *state);
void snapshot_write_frames(struct pickler *pickler, const struct dictionary *dictionary,
                           uint32_t stack);

/* The format knows no host, and no unknown device. */
static inline uint32_t snapshot_device(const struct book *book)
{
    return (uint32_t)MAX(book->device, 0);
}

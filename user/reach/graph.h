/* Which blocks point to which, and from that which are reachable. It knows of no process. */
#pragma once

#include "base/array.h"
#include "reach/free_space.h"

enum reach {
    BLOCK_LOST,
    BLOCK_INDIRECTLY_LOST,
    BLOCK_REACHABLE,
};

struct graph_block {
    uint64_t start, size;
    uint64_t first_edge;
    uint32_t edge_count;
    /* Whoever maps pages may find them by arithmetic, so what they hold counts as a root. */
    bool mapped;
    uint8_t reach; /* enum reach */
};

struct graph {
    ARRAY(struct graph_block) blocks;
    struct free_space free_space;

    ARRAY(uint32_t) edges;
    uint64_t lowest, highest;
    size_t reading; /* no earlier block ends above the last word that was read */
};

/* Once the first two members are filled. A block that overlaps the next is dropped. */
void graph_begin(struct graph *graph);
void graph_add_roots(struct graph *graph, const uint64_t *words, size_t count);
/*
 * The words at an address, which is above those given before. What is neither in a block nor free
 * is a root. `of_libc` is for that library's own data.
 */
int graph_add_memory(struct graph *graph, uint64_t address, const uint64_t *words, size_t count,
                     bool of_libc);
/* Sets each block's `reach`. */
int graph_finish(struct graph *graph);
void graph_free(struct graph *graph);

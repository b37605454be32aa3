#include "reach/graph.h"

#include "base/sorted.h"

/* arm64 ignores a pointer's top byte. */
#define ADDRESS_BITS (UINT64_MAX >> 8)

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct graph_block *)left)->start,
                   ((const struct graph_block *)right)->start);
}

/* An empty block has its own address still. */
static uint64_t end_of(const struct graph_block *block)
{
    return block->start + MAX(block->size, 1);
}

void graph_begin(struct graph *graph)
{
    struct graph_block *blocks = graph->blocks.items;
    size_t kept = 0;

    array_sort(&graph->blocks, by_start);
    for (size_t i = 0; i < graph->blocks.count; i++)
        if (i + 1 == graph->blocks.count || end_of(&blocks[i]) <= blocks[i + 1].start)
            blocks[kept++] = blocks[i];
    graph->blocks.count = kept;
    graph->lowest = kept ? blocks[0].start : 0;
    graph->highest = kept ? end_of(&blocks[kept - 1]) : 0;
}

static struct graph_block *block_at(const struct graph *graph, uint64_t pointer)
{
    uint64_t address = pointer & ADDRESS_BITS;

    if (address < graph->lowest || address >= graph->highest)
        return NULL;
    size_t started = array_count_leading(each, &graph->blocks, each->start <= address);
    struct graph_block *block = &graph->blocks.items[started - 1];
    return address < end_of(block) ? block : NULL;
}

void graph_add_roots(struct graph *graph, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct graph_block *target = block_at(graph, words[i]);
        if (target)
            target->reach = BLOCK_REACHABLE;
    }
}

static struct graph_block *block_holding(struct graph *graph, uint64_t address)
{
    while (graph->reading < graph->blocks.count &&
           end_of(&graph->blocks.items[graph->reading]) <= address)
        graph->reading++;
    if (graph->reading == graph->blocks.count ||
        graph->blocks.items[graph->reading].start > address)
        return NULL;
    return &graph->blocks.items[graph->reading];
}

static int add_edge(struct graph *graph, struct graph_block *source,
                    const struct graph_block *target)
{
    uint32_t index = (uint32_t)(target - graph->blocks.items);

    if (source == target || target->reach == BLOCK_REACHABLE ||
        (source->edge_count && *array_last(&graph->edges) == index))
        return 0;
    if (!source->edge_count++)
        source->first_edge = graph->edges.count;
    return array_push(&graph->edges, index);
}

/* glibc lists a free chunk by its header, which begins in the last word of the block before. */
static bool is_next_chunk(const struct graph_block *block, uint64_t pointer)
{
    uint64_t offset = pointer - block->start;

    return offset && offset % 16 == 0 && block->size - offset <= 8;
}

int graph_add_memory(struct graph *graph, uint64_t address, const uint64_t *words, size_t count,
                     bool of_libc)
{
    for (size_t i = 0; i < count; i++, address += sizeof(*words)) {
        struct graph_block *target = block_at(graph, words[i]);
        if (!target)
            continue;
        struct graph_block *source = block_holding(graph, address);
        if (source && !source->mapped) {
            if (add_edge(graph, source, target))
                return -1;
        } else if (source ? source != target
                          : !free_space_has(&graph->free_space, address) &&
                                !(of_libc && is_next_chunk(target, words[i]))) {
            target->reach = BLOCK_REACHABLE;
        }
    }
    return 0;
}

static int spread_from_roots(struct graph *graph)
{
    struct graph_block *blocks = graph->blocks.items;
    ARRAY(uint32_t) waiting = {0};

    if (array_reserve(&waiting, graph->blocks.count))
        return -1;
    for (uint32_t i = 0; i < graph->blocks.count; i++)
        if (blocks[i].reach == BLOCK_REACHABLE)
            waiting.items[waiting.count++] = i;
    while (waiting.count) {
        const struct graph_block *source = &blocks[waiting.items[--waiting.count]];

        for (uint32_t i = 0; i < source->edge_count; i++) {
            uint32_t target = graph->edges.items[source->first_edge + i];
            if (blocks[target].reach != BLOCK_REACHABLE)
                waiting.items[waiting.count++] = target;
            blocks[target].reach = BLOCK_REACHABLE;
        }
    }
    array_free(&waiting);
    return 0;
}

int graph_finish(struct graph *graph)
{
    if (spread_from_roots(graph))
        return -1;
    /* Only a block that is not reachable can still point to another. */
    array_for_each (target, &graph->edges)
        if (graph->blocks.items[*target].reach == BLOCK_LOST)
            graph->blocks.items[*target].reach = BLOCK_INDIRECTLY_LOST;
    return 0;
}

void graph_free(struct graph *graph)
{
    array_free(&graph->blocks);
    array_free(&graph->edges);
    free_space_clear(&graph->free_space);
}

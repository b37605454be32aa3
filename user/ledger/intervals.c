/* An AVL tree in which each node knows the furthest end below it. */
#include "ledger/intervals.h"

#include "base/error.h"

#include <stdlib.h>

struct interval {
    uint64_t start, end, furthest_end;
    struct interval *child[2];
    int height;
};

static int height_of(const struct interval *node)
{
    return node ? node->height : 0;
}

static struct interval *refresh(struct interval *node)
{
    node->height = 1 + MAX(height_of(node->child[0]), height_of(node->child[1]));
    node->furthest_end = node->end;
    for (int side = 0; side < 2; side++)
        if (node->child[side])
            node->furthest_end = MAX(node->furthest_end, node->child[side]->furthest_end);
    return node;
}

static struct interval *raise_child(struct interval *node, struct interval *child, bool side)
{
    node->child[side] = child->child[!side];
    child->child[!side] = refresh(node);
    return refresh(child);
}

static struct interval *balance(struct interval *node)
{
    bool side = height_of(node->child[1]) > height_of(node->child[0]);
    struct interval *taller = node->child[side];

    if (!taller || taller->height - height_of(node->child[!side]) < 2)
        return refresh(node);
    struct interval *inner = taller->child[!side];
    if (inner && inner->height > height_of(taller->child[side]))
        taller = raise_child(taller, inner, !side);
    return raise_child(node, taller, side);
}

static struct interval *insert(struct interval *node, struct interval *added)
{
    if (!node)
        return refresh(added);
    if (node->start == added->start) {
        node->end = added->end;
        free(added);
        return refresh(node);
    }
    bool side = added->start > node->start;
    node->child[side] = insert(node->child[side], added);
    return balance(node);
}

int intervals_add(struct intervals *intervals, uint64_t start, uint64_t size)
{
    struct interval *added = malloc(sizeof(*added));

    if (!added)
        return fail_no_memory();
    *added = (struct interval){start, end_of(start, MAX(size, 1))};
    intervals->root = insert(intervals->root, added);
    return 0;
}

static struct interval *erase(struct interval *node, uint64_t start)
{
    if (!node)
        return NULL;
    if (node->start == start) {
        struct interval *next = node->child[1];

        if (!next || !node->child[0]) {
            next = next ?: node->child[0];
            free(node);
            return next;
        }
        while (next->child[0])
            next = next->child[0];
        node->start = start = next->start;
        node->end = next->end;
    }
    bool side = start >= node->start;
    node->child[side] = erase(node->child[side], start);
    return balance(node);
}

void intervals_remove(struct intervals *intervals, uint64_t start)
{
    intervals->root = erase(intervals->root, start);
}

static void free_tree(struct interval *node)
{
    if (!node)
        return;
    free_tree(node->child[0]);
    free_tree(node->child[1]);
    free(node);
}

void intervals_clear(struct intervals *intervals)
{
    free_tree(intervals->root);
    intervals->root = NULL;
}

static const struct interval *find_last(const struct interval *node, uint64_t low, uint64_t high)
{
    for (; node && node->furthest_end > low; node = node->child[0]) {
        if (node->start >= high)
            continue;
        const struct interval *later = find_last(node->child[1], low, high);
        if (later || node->end > low)
            return later ?: node;
    }
    return NULL;
}

bool intervals_last(const struct intervals *intervals, uint64_t low, uint64_t high, uint64_t *start)
{
    const struct interval *found = find_last(intervals->root, low, high);

    if (found)
        *start = found->start;
    return found;
}

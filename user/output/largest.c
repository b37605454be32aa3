#include "output/largest.h"

#include <string.h>

void largest_offer(struct largest *largest, const void *item, uint64_t weight)
{
    if (largest->count == largest->limit) {
        size_t lightest = 0;

        for (size_t i = 1; i < largest->count; i++)
            if (largest->chosen[i].weight <= largest->chosen[lightest].weight)
                lightest = i;
        largest->left_out++;
        if (weight <= largest->chosen[lightest].weight)
            return;
        largest->count--;
        memmove(&largest->chosen[lightest], &largest->chosen[lightest + 1],
                (largest->count - lightest) * sizeof(largest->chosen[0]));
    }
    largest->chosen[largest->count].item = item;
    largest->chosen[largest->count++].weight = weight;
}

/* Built twice, as two libraries. */
#include <stdlib.h>

void *volatile last_block;

/* Keeps one block, and frees another of twice the size. */
void LEAK(size_t size)
{
    last_block = malloc(2 * size);
    free(last_block);
    last_block = calloc(1, size);
}

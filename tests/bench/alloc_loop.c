/* For each number on stdin, allocates and frees that many times and prints the nanoseconds. */
#include "../standin/include/hal.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 30
#define BLOCK_BYTES 4096
#define HEAP_BLOCK_BYTES 64
#define LOCALS_BYTES 96 /* so that the stack is as large as one of ordinary functions */

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#ifdef ON_HEAP
static void allocate_and_free(void)
{
    void *volatile block = malloc(HEAP_BLOCK_BYTES);

    free(block);
}
#else
static void allocate_and_free(void)
{
    void *block;

    if (halMemAlloc(&block, BLOCK_BYTES, HAL_DEVICE_FLAG(0, MODULE_APP)) || halMemFree(block))
        abort();
}
#endif

static long long time_pairs(long pairs)
{
    long long start = now();

    for (long i = 0; i < pairs; i++)
        allocate_and_free();
    return now() - start;
}

__attribute__((noinline)) static long long descend(int depth, long pairs)
{
    volatile char locals[LOCALS_BYTES];

    locals[0] = 0;
    long long elapsed = depth > 1 ? descend(depth - 1, pairs) : time_pairs(pairs);
    return elapsed + locals[0];
}

int main(void)
{
    char line[32];

    while (fgets(line, sizeof(line), stdin)) {
        printf("%lld\n", descend(DEPTH, strtol(line, NULL, 10)));
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}

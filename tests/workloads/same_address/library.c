/* Built several times, with code of one length and frames that add up to one size. */
#include "../../standin/include/hal.h"

#include <stdlib.h>

#define FRAME_BYTES 768
#ifndef INNER_BYTES
#define INNER_BYTES 256
#endif

__attribute__((noinline)) static int INNER(size_t size)
{
    volatile char locals[INNER_BYTES];
    void *block;

    locals[0] = 0;
    return halMemAlloc(&block, size, HAL_DEVICE_FLAG(0, MODULE_APP)) + locals[0];
}

int keep(size_t size)
{
    volatile char locals[FRAME_BYTES - INNER_BYTES];

    locals[0] = 0;
    return INNER(size) + locals[0];
}

/* The public functions as the 950's driver has them: one jump each, and no return instruction. */
#include "../include/hal.h"

int halMemAlloc(void **pointer, uint64_t size, uint64_t flag)
{
    return halMemAllocInner(pointer, size, flag);
}

int halMemFree(void *pointer)
{
    return halMemFreeInner(pointer);
}

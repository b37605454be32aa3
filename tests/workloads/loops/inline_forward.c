/* A second source file, so that inline_marks has two local symbols of each mstx name. */
#include "../../standin/include/mstx_inline.h"
#include "loop.h"

void forward(size_t size)
{
    uint64_t range = mstxRangeStartA("forward", NULL);

    mstxMarkA("in forward", NULL);
    mstxRangeEnd(range);
    release(allocate(size));
}

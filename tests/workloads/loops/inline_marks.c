/* Usage: inline_marks SIZE...   Runs a step for each size, marked through mstx's default header. */
#include "../../standin/include/mstx_inline.h"
#include "loop.h"

#define BETWEEN_STEPS 32

int main(int argc, char **argv)
{
    await_start();
    for (int i = 1; i < argc; i++) {
        uint64_t step = mstxRangeStartA("step start", NULL);

        forward(strtoul(argv[i], NULL, 0));
        mstxRangeEnd(step);
        release(allocate(BETWEEN_STEPS));
    }
    return EXIT_SUCCESS;
}

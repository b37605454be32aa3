/* Allocates on lines that tests find by their comments. It waits for input before and after. */
#include "../../standin/include/acl.h"

#include <stdio.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)
#define APART __attribute__((noinline))

static int (*volatile through_pointer)(void **, size_t, int) = aclrtMallocAlign32;
static volatile int failures;
static void *block;

static void name_a_secret(void);

static inline __attribute__((always_inline)) void inlined(void)
{
    failures += aclrtMallocAlign32(&block, 2 * MIB, ACL_MEM_MALLOC_HUGE_FIRST); /* inlined */
}

static APART void recurse(int depth)
{
    if (depth)
        recurse(depth - 1); /* recursion */
    else
        failures += through_pointer(&block, 4 * MIB, ACL_MEM_MALLOC_HUGE_FIRST); /* pointer */
    failures += 0;
}

static APART void work(void)
{
    for (volatile int i = 0; i < 3; i++) {
        recurse(5); /* outer */
        failures += aclrtFree(block);
    }
    inlined(); /* first copy */
    inlined(); /* second copy */
    name_a_secret();
    failures += 0;
}

static void pause_after(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

int main(void)
{
    failures += aclInit(NULL) || aclrtSetDevice(0);
    pause_after("ready");
    work(); /* everything */
    pause_after(failures ? "failed" : "done");
    return EXIT_SUCCESS;
}

#line 1 "secret.c"
static APART void name_a_secret(void)
{
    failures += aclrtMallocAlign32(&block, 6 * MIB, ACL_MEM_MALLOC_HUGE_FIRST);
}

/* Commands that mark, open and close ranges, and launch kernels. */
#include "../../standin/include/mstx.h"
#include "job.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_PAGE 65536

/* Nothing else shares the message's page. */
static const struct {
    char before[LARGEST_PAGE], message[64], after[LARGEST_PAGE];
} constants = {.message = "a constant that nobody has read"};

static long mark(const struct arguments *message)
{
    mstxMarkA(message->text, NULL);
    return 0;
}

/* The message is given in hexadecimal, so that it can hold any byte. */
static long mark_bytes(const struct arguments *hex)
{
    static char message[8192];
    size_t length = 0;

    for (const char *at = hex->text; at[0] && at[1] && length < sizeof(message) - 1; at += 2)
        message[length++] = (char)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    message[length] = '\0';
    mstxMarkA(message, NULL);
    return 0;
}

static long mark_untouched_constant(UNUSED const struct arguments *arguments)
{
    uintptr_t page = (uintptr_t)getpagesize();

    /* The kernel may have mapped the page along with a neighbour. */
    CHECK(madvise((void *)((uintptr_t)constants.message / page * page), page, MADV_DONTNEED));
    mstxMarkA(constants.message, NULL);
    return 0;
}

static long mark_null(UNUSED const struct arguments *arguments)
{
    mstxMarkA(NULL, NULL);
    return 0;
}

static long mark_at(const struct arguments *hex)
{
    mstxMarkA((const char *)strtoull(hex->text, NULL, 16), NULL);
    return 0;
}

static long start_range(const struct arguments *message)
{
    return (long)mstxRangeStartA(message->text, NULL);
}

static long end_range(const struct arguments *id)
{
    mstxRangeEnd(id->first);
    return 0;
}

/* The result is the number of launches. */
static long launch_in_every_way(UNUSED const struct arguments *arguments)
{
    static char kernel, buffer[16];
    rtArgsEx_t args = {.args = buffer, .size = sizeof(buffer)};
    const int statuses[] = {
        rtKernelLaunch(&kernel, 8, buffer, sizeof(buffer), NULL, NULL),
        rtKernelLaunchWithFlag(&kernel, 8, &args, NULL, NULL, 0),
        rtKernelLaunchWithFlagV2(&kernel, 8, &args, NULL, NULL, 0, NULL),
        rtKernelLaunchWithHandle(&kernel, 1, 8, &args, NULL, NULL, NULL),
        rtKernelLaunchWithHandleV2(&kernel, 1, 8, &args, NULL, NULL, NULL),
        rtKernelLaunchFwk("Gather", buffer, sizeof(buffer), 0, NULL),
        rtKernelLaunchEx(buffer, sizeof(buffer), 0, NULL),
    };
    long count = sizeof(statuses) / sizeof(statuses[0]);

    for (long i = 0; i < count; i++)
        CHECK(statuses[i]);
    return count;
}

const struct command mark_commands[] = {
    {"mark", mark},
    {"mark-bytes", mark_bytes},
    {"mark-untouched-constant", mark_untouched_constant},
    {"mark-null", mark_null},
    {"mark-at", mark_at},
    {"start-range", start_range},
    {"end-range", end_range},
    {"launch-in-every-way", launch_in_every_way},
    {0},
};

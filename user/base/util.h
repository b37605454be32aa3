#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The clock of BPF's timestamps. */
static inline uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t pack_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

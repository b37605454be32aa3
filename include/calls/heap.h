/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Calls to the host's allocator. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_FREE = FIRST_KIND(FAMILY_HEAP), /* address */
    CALL_REALLOC,                        /* address, size */
    CALL_REALLOCARRAY,                   /* address, size, count */
    CALL_MALLOC,                         /* unused, size */
    CALL_CALLOC,                         /* unused, size, count */
    CALL_POSIX_MEMALIGN,                 /* pointer to the address, size */
    CALL_NEW,                            /* unused, size */
    CALL_MUNMAP,                         /* address, size */
    CALL_MREMAP,                         /* address, new size, old size, flags */
    CALL_MMAP,                           /* unused, size, protection, flags */
};

/*
 * The hook leaves the block that a call takes, or 0, in the first; the whole size in the second;
 * and the block that it gives in RESULT_ARG.
 */
enum {
    HEAP_OLD,
    HEAP_SIZE,
    HEAP_COUNT,
    HEAP_OLD_SIZE = HEAP_COUNT,
    HEAP_PROTECTION = HEAP_COUNT,
    HEAP_FLAGS,
};

/*
 * Under --min-size, a free is sent only if its address's counter is above 0. The probe that sends
 * a block raises that, and the recorder lowers it once the block is gone. Unlike a table of blocks
 * this is never full: addresses that share a counter only let more frees through.
 */
#define HEAP_FILTER_BITS 19 /* Linux 5.10 refuses global data of 4 MiB */

SHARED_INLINE __u64 heap_filter_index(__u32 pid, __u64 address)
{
    return (address + pid) * 0x9e3779b97f4a7c15ULL >> (64 - HEAP_FILTER_BITS);
}

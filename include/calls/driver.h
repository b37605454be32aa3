/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory calls to the driver and the runtime. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_HAL_ALLOC = FIRST_KIND(FAMILY_DRIVER), /* pointer to the address, size, flag */
    CALL_HAL_FREE,                              /* address */
    CALL_HAL_CREATE,      /* pointer to the handle, size, properties; the hook makes those a flag */
    CALL_HAL_RELEASE,     /* handle */
    CALL_HAL_RETAIN,      /* pointer to the handle, address */
    CALL_HAL_IMPORT,      /* pointer to the handle, device */
    CALL_HAL_RESERVE,     /* pointer to the address, size */
    CALL_HAL_UNRESERVE,   /* address */
    CALL_HAL_MAP,         /* address, size, handle */
    CALL_HAL_UNMAP,       /* address */
    CALL_HAL_IPC_OPEN,    /* pointer to the address */
    CALL_HAL_IPC_CLOSE,   /* address */
    CALL_HAL_REGISTER,    /* address, size, flag */
    CALL_HAL_UNREGISTER,  /* address */
    CALL_HAL_MEMORY_INFO, /* device, type, answer; the hook leaves device, total, free */
    CALL_RT_REGISTER,     /* address, size, flag */
    CALL_RT_UNREGISTER,   /* address */
    CALL_RT_POOL_ALLOC,   /* pointer to the address, size, stream */
    CALL_RT_POOL_FREE,    /* address, stream */
    /* Size. These send no event: the hook adds them to that of the call that serves them. */
    CALL_ASK_BLOCK,
    CALL_ASK_HANDLE,
    CALL_ASK_POOL,
    CALL_INIT,
    CALL_FINALIZE,
};

/* Where an allocation's event has the acl call that it serves. The size is 0 if there is none. */
enum {
    ASKED_SIZE_ARG = 3,
    ASKED_ROW_ARG,
    ASKED_TIME_ARG,
};

/* Set beside the row in a failure that a call to the runtime's pool, or a --probe one, has met. */
#define ASKED_INSIDE_POOL (1ULL << 32)

/* The fields of halMemAlloc's flag. */
#define HAL_DEVICE_MASK 0x3ffULL
#define HAL_SPACE_SHIFT 10
#define HAL_SPACE_MASK 0xfULL
#define HAL_HUGE_PAGES (1ULL << 17)
#define HAL_GIANT_PAGES (1ULL << 31)
#define HAL_MODULE_SHIFT 56

#define HAL_SPACE_DEVICE 1
#define HAL_SPACE_HOST 2
#define HAL_SPACE_HOST_UVA 6
/* Ours, for a halMemCreate whose properties could not be read. */
#define HAL_SPACE_UNREAD HAL_SPACE_MASK

/* The job's own, as against HCCL's or the runtime's. */
#define HAL_MODULE_APP 33

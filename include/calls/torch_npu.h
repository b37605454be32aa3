/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* torch_npu's pools. Each comment lists the arguments that a row gives, and what its hook sends. */
#pragma once

#include "probe_event.h"

enum {
    /*
     * The report function, by how it was found: a MemoryUsage. Its first four bytes are sent as the
     * status, and its words from the address on as the arguments.
     */
    CALL_REPORT_BY_OFFSET = FIRST_KIND(FAMILY_TORCH_NPU),
    CALL_REPORT_BY_SYMBOL,
    CALL_REPORT_BY_DEBUG_FILE,
    CALL_REPORT_BY_ANCHOR,
    CALL_POOL_ALLOCATE, /* the result's place, size. Sent: see enum allocate_word */
    CALL_POOL_DELETE,   /* context */
    CALL_THROW,         /* the exception. Sent: an enum thrown_error as the status */
};

enum allocate_word {
    ALLOCATE_ADDRESS,
    ALLOCATE_SIZE,
    ALLOCATE_DELETER,
    ALLOCATE_CONTEXT,
    ALLOCATE_DEVICE, /* a byte for its type, and one for its user id */
};

enum thrown_error {
    THROWN_OTHER,
    THROWN_POOL_OOM,
    THROWN_WORKSPACE_OOM,
};

/* c10::DeviceType::PrivateUse1 */
#define DEVICE_TYPE_NPU 20

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* PyTorch's CPU allocator. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_TENSOR_NEW = FIRST_KIND(FAMILY_TENSORS), /* address, size */
    CALL_TENSOR_DELETE,                           /* address */
};

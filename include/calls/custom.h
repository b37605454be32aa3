/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Allocators that --probe describes. */
#pragma once

#include "probe_event.h"

enum {
    CALL_CUSTOM_ALLOC = FIRST_KIND(FAMILY_CUSTOM), /* it returns the address */
    CALL_CUSTOM_ALLOC_OUT,                         /* it stores the address */
    CALL_CUSTOM_ALLOC_STATUS,                      /* it does so if it returns 0 */
    CALL_CUSTOM_FREE,
    CALL_CUSTOM_FREE_STATUS,
};

/* The arguments that every row gives. */
enum custom_argument {
    CUSTOM_ADDRESS, /* or the pointer to it */
    CUSTOM_SIZE,
    CUSTOM_DEVICE,
    CUSTOM_STREAM,
    CUSTOM_ARGUMENTS
};

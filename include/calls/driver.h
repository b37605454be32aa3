/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Memory calls to the driver and the runtime. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_HAL_ALLOC = FIRST_KIND(FAMILY_DRIVER), /* pointer to the address, size, flag */
    CALL_HAL_FREE,                              /* address */
    CALL_INIT,
    CALL_FINALIZE,
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Kernel launches and operators. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_LAUNCH = FIRST_KIND(FAMILY_LAUNCHES), /* handle, stream, blocks */
    CALL_NAMED_LAUNCH,                         /* name, stream */
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Marks, steps and the interpreter. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_MARK = FIRST_KIND(FAMILY_MARKS), /* message */
    CALL_RANGE_START,                     /* message */
    CALL_RANGE_END,
    CALL_PYTHON_MARK,        /* tuple, keywords */
    CALL_PYTHON_RANGE_START, /* tuple, keywords */
    CALL_PYTHON_RANGE_END,
    CALL_LABEL_START, /* a std::string */
    CALL_LABEL_END,
    CALL_STEP,
    CALL_CODE_FREED, /* the code object */
};

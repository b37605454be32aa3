/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The calls that --api times. Entries and exits are sent apart and paired by the recorder, so they
 * take none of a thread's slots for open calls. They have no rows in the catalogue.
 */
#pragma once

#include "probe_event.h"

/* With the Impl behind a forwarder, an acl function can count as two. */
#define MAX_API_FUNCTIONS 1000
/* An entry's row is this plus its function's index. */
#define ROW_API_FIRST 0x8000
#define ROW_API_EXIT (ROW_API_FIRST + MAX_API_FUNCTIONS)

/* An entry also has CALLER_ARG and CONTEXT_ARG. Its status is the process's count of losses. */
enum {
    API_ARG_AMOUNT, /* bytes, those of one row, or elements */
    API_ARG_ROWS,
    API_ARG_DETAIL, /* a copy's kind, a set's value, or a data type */
    API_ARG_STREAM,
    API_ARG_COUNT
};

/* An exit has CONTEXT_ARG, the call's status, and here the count of losses. */
#define API_ARG_LOSSES 0

/* An entry's kind says which word of the caller's stack has an argument: from 1, or 0 for none. */
#define API_KIND(detail_word, stream_word)                                                         \
    (FIRST_KIND(FAMILY_API) | (detail_word) << 4 | (stream_word))
#define API_DETAIL_WORD(kind) ((kind) >> 4 & 0xf)
#define API_STREAM_WORD(kind) ((kind)&0xf)

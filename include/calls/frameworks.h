/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* MindSpore's pool. Each comment lists the arguments that a row gives. */
#pragma once

#include "probe_event.h"

enum {
    CALL_MINDSPORE_FREE = FIRST_KIND(FAMILY_FRAMEWORKS), /* pointer to the address */
    CALL_MINDSPORE_FREE_PARTS,  /* vectors: blocks to free, addresses to keep, their sizes */
    CALL_MINDSPORE_ALLOC_PARTS, /* a vector of sizes */
    CALL_MINDSPORE_ALLOC,       /* size */
};

/* The hook sends each vector as the peek of the same number, and leaves its size in bytes. */
enum {
    VECTOR_FREED,
    VECTOR_KEPT,
    VECTOR_KEPT_SIZES
};
enum {
    VECTOR_PART_SIZES
};

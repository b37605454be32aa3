/* Lines up two lists of names, as a diff does. */
#pragma once

#include "base/array.h"
#include "base/util.h"

enum alignment_step {
    IN_BOTH,
    ONLY_IN_BASE,
    ONLY_IN_NEW,
};

typedef ARRAY(uint8_t) alignment;
typedef ARRAY(uint64_t) name_hashes;

/*
 * Myers's greedy search, with the vendor's choice between equal paths. After this many differences
 * it settles for its furthest path and goes on from there, so its time is linear in the lists.
 */
#define EXACT_DIFFERENCES 1024

int align_names(const name_hashes *base, const name_hashes *new, alignment *steps);

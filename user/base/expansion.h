/* An input can name one text many times. This bounds what spelling it all out may come to. */
#pragma once

#include "base/util.h"

#define EXPANSION_ALLOWANCE (UINT64_C(256) << 20)

/* For each byte of a capture. An event can take one byte there, and its stack a page of text. */
#define CAPTURE_EXPANSION 100000

static inline uint64_t expansion_limit(uint64_t input_size, uint64_t factor)
{
    return EXPANSION_ALLOWANCE + MIN(input_size, INT64_MAX / factor) * factor;
}

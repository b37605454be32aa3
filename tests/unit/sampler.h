/* Made-up allocations under --sample-stacks, with seeded draws. */
#pragma once

#include "sample_capture.h"

struct sampler {
    struct sample *sample;
    uint64_t bytes, seed;
};

/* With 0 bytes, every block keeps its stack. */
struct sampler sampler_begin(struct sample *sample, uint64_t bytes, uint64_t seed);
/* From the HAL, on device 0. */
void sampler_alloc(struct sampler *sampler, uint64_t address, uint64_t size, uint32_t stack);

/* Runs a BPF program on every CPU, at a timer's ticks and whenever a thread leaves the CPU. */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct sampler {
    ARRAY(int) fds;
};

int sampler_start(struct sampler *sampler, int program_fd, uint64_t period_ns);
void sampler_stop(struct sampler *sampler);

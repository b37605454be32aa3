/* The recording's side of --api: what to ask of the kernel, its cost, and what was asked for. */
#pragma once

#include "record/examine.h"
#include "record/journal.h"

/* Medians, in nanoseconds. All zeroes if they could not be measured. */
struct api_cost {
    uint64_t whole, inside;
};

/* As `examine`, for GROUP_API. */
int api_examine(const struct attacher_options *options, const struct module *module,
                struct examination *examination);

/* Times an empty function of ours. It takes the ring's events, so no other probe may be live. */
struct api_cost api_measure_cost(const struct attacher_options *options, struct attacher *attacher);

/* These two write nothing without --api. */
int api_write_facts(struct journal *journal, struct api_cost cost);
int api_write_unmatched_globs(struct journal *journal);

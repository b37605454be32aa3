/* The steps that --steps chose. */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct step_span {
    uint32_t first, last;
};

/* All zeroes chooses the whole capture, with what lies outside any step. */
struct step_choice {
    ARRAY(struct step_span) spans; /* they may overlap */
};

/* Adds "A", "A-B" or "A-". On failure the message says only what was expected. */
int step_choice_add(struct step_choice *choice, const char *text);
/* How many of the steps from `first` to `last` are chosen. Overlaps count more than once. */
uint64_t step_choice_count(const struct step_choice *choice, uint64_t first, uint64_t last);

/* The part of a capture that results are about. */
#pragma once

#include "base/array.h"
#include "capture/record.h"
#include "ledger/step_choice.h"

/* All zeroes chooses everything, and so does each empty member. */
struct filter {
    ARRAY(uint32_t) pids, ranks;
    struct device_set devices;
    uint32_t layers; /* 1 << layer for each one chosen */
    struct step_choice steps;
};

bool filter_has_process(const struct filter *filter, uint32_t pid, int32_t rank);
bool filter_has_layer(const struct filter *filter, enum layer layer);
void filter_free(struct filter *filter);

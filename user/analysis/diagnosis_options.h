/* What the user says about the diagnosis and its gates. */
#pragma once

#include "analysis/suppression.h"
#include "capture/record.h"

enum gate_kind {
    GATE_LEAK,
    GATE_OOM,
    GATE_LOSS,
    GATE_MAX_PEAK,
    GATE_KIND_COUNT
};

struct peak_limit {
    bool has_layer;
    enum layer layer;
    uint64_t bytes;
};

struct diagnosis_options {
    uint64_t capacity; /* of each device; 0 if it was not given */
    unsigned fail_on;  /* 1 << kind for each gate of --fail-on */
    ARRAY(struct peak_limit) peak_limits;
    suppression_list suppressions;
};

void diagnosis_options_free(struct diagnosis_options *options);

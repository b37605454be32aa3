/* What the user says about the diagnosis and its gates. */
#pragma once

#include "base/util.h"

struct diagnosis_options {
    uint64_t capacity; /* of each device; 0 if it was not given */
};

void diagnosis_options_free(struct diagnosis_options *options);

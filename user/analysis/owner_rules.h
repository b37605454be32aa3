/* What a stack says about the purpose of its memory. docs/analyses.md has the table. */
#pragma once

#include "capture/dictionary.h"

enum purpose {
    PURPOSE_UNKNOWN,
    PURPOSE_WEIGHTS,
    PURPOSE_GRADIENT_BUCKETS,
    PURPOSE_FORWARD,
    PURPOSE_BACKWARD,
    PURPOSE_OPTIMIZER,
    PURPOSE_KV_CACHE,
    PURPOSE_GATHERED_SHARDS,
};

struct stack_purpose {
    enum purpose purpose; /* by the innermost frame that a rule knows */
    /* PURPOSE_BACKWARD or PURPOSE_OPTIMIZER if it lies within such a pass, the innermost one. */
    enum purpose pass;
};

struct stack_purpose stack_purpose(const struct dictionary *dictionary, uint32_t stack);

/* How two runs are compared. */
#pragma once

#include "base/util.h"

enum compare_level {
    LEVEL_SITE = 1 << 0,
    LEVEL_OPERATOR = 1 << 1,
    LEVEL_KERNEL = 1 << 2,
};

/* Of each book's peak. */
struct growth_limit {
    const char *text; /* as it was given, or NULL if it was not */
    bool is_share;
    uint64_t bytes;
    double share;
};

struct compare_options {
    unsigned levels; /* LEVEL_SITE alone, or any of the others */
    bool vendor_rule;
    struct growth_limit max_growth;
};

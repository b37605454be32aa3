/* How two runs are compared. */
#pragma once

#include "base/util.h"

struct compare_options {
    bool vendor_rule;
};

/* What is recorded beyond the default. */
#pragma once

#include "base/array.h"
#include "base/util.h"

struct record_options {
    ARRAY(const char *) probes; /* the texts of --probe */
    bool accesses;
};

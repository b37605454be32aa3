/* Watching a job as it runs, and tying its hosts together. */
#pragma once

#include <stdint.h>

struct live_options {
    const char *metrics, *run_id; /* either can be NULL */
    uint64_t interval_ns;         /* 0 for the command's own */
};

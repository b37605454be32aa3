/* The instants and marks that views of holders are about. */
#pragma once

#include "base/util.h"

enum moment_kind {
    MOMENT_NOT_GIVEN,
    MOMENT_PEAK, /* each book's own */
    MOMENT_OOM,
    MOMENT_END, /* of each process, or of the capture */
    MOMENT_TIME,
    MOMENT_LAST_ALLOCATION, /* each book's own */
    /* The end, unless the job has exited or freed everything: then the last allocation. */
    MOMENT_BEFORE_TEARDOWN,
};

struct moment {
    enum moment_kind kind;
    uint64_t oom; /* counted from 1; 0 is the last */
    uint64_t time;
};

struct holder_options {
    struct moment at;
    const char *mark; /* or NULL */
    uint64_t mark_index;
    uint64_t idle_threshold; /* 0 leaves the vendor's */
};

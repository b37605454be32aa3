/* The counters of a trace: each book's live bytes, and each pool's reserved bytes. */
#pragma once

#include "output/trace_files.h"

struct trace_counters {
    const struct trace *trace;
    struct map reserved; /* as last written, by book */
};

/* Takes any event of a process. */
int trace_counters_push(struct trace_counters *counters, const struct event *event);

/* The slices of a trace that show a thread's Python calls, operators and PyTorch labels. */
#pragma once

#include "output/python_spans.h"
#include "output/trace_files.h"

/* Each nests separately: the sources of operators, then labels. */
#define LABEL_TRACK (OPERATOR_ATB + 1)
#define TRACK_COUNT (LABEL_TRACK + 1)

struct trace_spans {
    const struct trace *trace;
    struct python_spans python;
    struct map open[TRACK_COUNT]; /* by process and thread */
};

void trace_spans_init(struct trace_spans *spans, const struct trace *trace);
void trace_spans_free(struct trace_spans *spans);

/* Takes any event of a replay. */
int trace_spans_push(struct trace_spans *spans, const struct event *event);
int trace_spans_end_step(struct trace_spans *spans, const struct process *process, uint64_t time);
/* After the replay, for what is still open. */
int trace_spans_finish(struct trace_spans *spans);

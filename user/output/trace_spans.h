/* The slices of a trace that show what a thread was doing: its Python calls and PyTorch's labels.
 */
#pragma once

#include "output/python_spans.h"
#include "output/trace_files.h"

struct trace_spans {
    const struct trace *trace;
    struct python_spans python;
    struct map labels; /* the open ones, by process and thread */
};

void trace_spans_init(struct trace_spans *spans, const struct trace *trace);
void trace_spans_free(struct trace_spans *spans);

/* Takes any event of a replay. */
int trace_spans_push(struct trace_spans *spans, const struct event *event);
/* After the replay, for what is still open. */
int trace_spans_finish(struct trace_spans *spans);
